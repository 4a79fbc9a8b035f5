"""Fill the templates of C and Python. Whatever is not marked as code is escaped."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import jinja2
import numpy as np

_WIDTH = 100
# Enough to end a comment, a string or a line, or to begin a trigraph, in either language.
_UNSAFE = re.compile(r'[^ -~]|[\\*?"]')


class Code(str):
    """Text that this module wrote itself."""


def render(template: str, **values: Any) -> bytes:
    return _templates().get_template(f"{template}.jinja").render(values).encode("ascii")


def escape(value: object) -> str:
    """Safe in a comment of either language, and in a string of Python's, but not of C's."""
    return value if isinstance(value, Code) else _UNSAFE.sub(_spell_character, str(value))


def _spell_character(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x100:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _double(number: float) -> str:
    """The shortest digits that give the same bits, in both languages."""
    return repr(float(number))


def _float(number: float) -> str:
    if math.isfinite(number):
        return f"{np.float32(number)!s}f"
    return "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"


def _listing(spell: Callable[[float], str]) -> Callable[[Iterable[float], int], Code]:
    def listing(numbers: Iterable[float], indent: int = 4) -> Code:
        margin, text = " " * indent, " ".join(f"{spell(number)}," for number in numbers)
        lines = textwrap.wrap(text, _WIDTH - indent, break_on_hyphens=False)
        return Code(f"\n{margin}".join(lines))

    return listing


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        finalize=escape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "double": _double,
        "single": _float,
        "doubles": _listing(_double),
        "singles": _listing(_float),
    }
    return templates
