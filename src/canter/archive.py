"""Versioned .npz files: named arrays beside a JSON header, and never a pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError

MAX_BYTES = 256 * 2**20

# What zipfile, NumPy, json and our own constructors raise on bytes that they did not write.
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class FileError(InputError):
    """A file that cannot be used. The message names it."""


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The fields that open every header."""
    return {"format": f"canter-{kind}", "version": version}


def check_stamp(path: Path, header: Mapping[str, Any], kind: str, version: int) -> None:
    if header["format"] != f"canter-{kind}":
        raise FileError(f"{path} is a {header['format']} file, not a canter-{kind} file.")
    if header["version"] > version:
        raise FileError(
            f"{path} has format version {header['version']}, and this Canter reads up to "
            f"{version}. Upgrade Canter."
        )


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report whatever goes wrong while making sense of a file as that file's damage."""
    try:
        yield
    except (FileError, PermissionError):
        raise
    except FileNotFoundError:
        raise FileError(f"{path} does not exist.") from None
    except _SIGNS_OF_DAMAGE as error:
        raise FileError(
            f"{path} is damaged, or is not a Canter {kind} file "
            f"({type(error).__name__}: {error}). Restore it from a copy."
        ) from error


def pack(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.bytes_(json.dumps(header)), **arrays)
    return buffer.getvalue()


def unpack(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and the arrays. Call this within `reading`."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_BYTES:
            raise FileError(
                f"{path} unpacks to {size >> 20} MiB, and a {kind} file holds at most "
                f"{MAX_BYTES >> 20} MiB. Check that it is the right file."
            )
        # Reading each member to its end makes zipfile verify the checksum.
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }
    header = json.loads(arrays.pop("header").item())
    check_stamp(path, header, kind, version)
    return header, arrays
