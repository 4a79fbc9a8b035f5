"""MJCF and URDF as trees of elements."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from canter.errors import InputError

DEEPEST = 200  # elements within elements

_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


def parse(content: bytes, name: str) -> Element:
    """As forgiving as MuJoCo's parser: of undeclared prefixes, and of anything in a comment."""
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > DEEPEST:
            raise InputError(f"{name} nests its elements over {DEEPEST} deep.")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_entity(*_: object) -> None:
        raise InputError(f"{name} declares XML entities, which MuJoCo does not expand.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entity
    bare = _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)
    try:
        parser.Parse(re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", bare), True)
    except (expat.ExpatError, LookupError, UnicodeError) as error:
        raise InputError(f"{name} is not valid XML: {error}. Give an MJCF or URDF file.") from None
    return builder.close()
