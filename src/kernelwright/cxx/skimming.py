"""What a file may include and define. This does not tell comments from code, and so costs little."""

import re

from kernelwright.cxx.lexer import BLOCK_COMMENT, DIRECTIVE_REST, SPLICE, any_number_of

# A macro's name, and the rest of its `#define`; the rest is `None` for an `#undef`.
MacroLine = tuple[str, str | None]

INCLUDE = re.compile(r"""\#[ \t]*+(?:include|import)[ \t]*+(["<][^">\n]++)""")
_GAP = any_number_of(r"[ \t\f\v]", SPLICE, BLOCK_COMMENT)
_DEFINE = rf"\#(?![ip]){_GAP}(define|undef)\b{_GAP}(\w+)({DIRECTIVE_REST})"
_MAY_DEFINE = re.compile(r"\#[ \t]*+[du/\\\f\v]")


def end_of_directives(text: str) -> int:
    """An offset that no directive starts after. In most files it comes early."""
    return text.find("\n", text.rfind("#") + 1) + 1 or len(text)


def include_names(text: str) -> list[str]:
    """Each keeps its opening `"` or `<`."""
    return INCLUDE.findall(text, 0, end_of_directives(text))


def macro_lines(text: str) -> list[MacroLine]:
    first = _MAY_DEFINE.search(text, 0, end_of_directives(text))
    if first is None:
        return []
    found = re.compile(_DEFINE, re.DOTALL).findall(text, first.start())
    return [(name, rest if keyword == "define" else None) for keyword, name, rest in found]
