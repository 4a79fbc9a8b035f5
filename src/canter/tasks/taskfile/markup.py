"""MJCF and URDF as trees of elements."""

import re
from typing import cast
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from canter.errors import InputError

DEEPEST = 200  # elements within elements

_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


class Placed(Element):
    """An element that knows where it was read."""

    file: str
    line: int


def parse(content: bytes, name: str) -> Element:
    """As forgiving as MuJoCo's parser: of prefixes, comments, and what pads the file."""
    builder, parser, depth = TreeBuilder(Placed), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > DEEPEST:
            raise InputError(f"{name} nests its elements over {DEEPEST} deep.")
        element = cast(Placed, builder.start(tag, attributes))
        element.file, element.line = name, parser.CurrentLineNumber

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_entity(*_: object) -> None:
        raise InputError(f"{name} declares XML entities, which MuJoCo does not expand.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entity
    bare = _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)
    bare = re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", bare)
    try:
        parser.Parse(bare.rstrip(b"\0") if b"</" in bare else bare, True)  # UTF-16 needs its zeros
    except (expat.ExpatError, LookupError, UnicodeError) as error:
        raise InputError(f"{name} is not valid XML: {error}. Give an MJCF or URDF file.") from None
    return builder.close()


def origins(root: Element) -> tuple[str, ...]:
    """Of each element, in the order of the document."""
    return tuple(f"line {e.line} of {e.file}" if isinstance(e, Placed) else "" for e in root.iter())


def index_at(xml: str, line: int) -> int:
    """The place in the document's order of the last element that has begun by this line."""
    elements = parse(xml.encode(), "").iter()
    return sum(cast(Placed, element).line <= line for element in elements) - 1
