"""Compiled kernels on disk."""

import hashlib
import struct
from contextlib import suppress

from canter.home import cache_directory
from canter.jit.kernel import Compiled

_SIZES = struct.Struct("<qq")
_DIGEST_BYTES = hashlib.sha256().digest_size


def load(key: str) -> Compiled | None:
    """None if the entry is missing or damaged."""
    try:
        entry = (cache_directory() / f"{key}.kernel").read_bytes()
    except OSError:
        return None
    digest, content = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    if digest != _digest(key, content):
        return None
    return Compiled(content[_SIZES.size :], *_SIZES.unpack_from(content))


def store(key: str, compiled: Compiled) -> None:
    """A torn write fails its digest, and a failed one costs only another compile."""
    content = _SIZES.pack(compiled.width, compiled.workspace_bytes) + compiled.code
    with suppress(OSError):
        cache_directory().mkdir(parents=True, exist_ok=True)
        (cache_directory() / f"{key}.kernel").write_bytes(_digest(key, content) + content)


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
