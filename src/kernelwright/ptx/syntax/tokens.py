"""Pieces of regular expressions that the readers share, and the error that they raise inside."""

import re

NAME = r"[A-Za-z_$%][\w$]*+"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"
# Also the line markers that a C preprocessor leaves, and the old form of debug data.
GAP = rf"(?:\s++|{COMMENT}|\#[ \t]*(?:line[ \t]+)?\d[^\n]*+|@@DWARF[^\n]*+)*+"
FILE_ARGUMENTS = rf"\d+\s*{STRING}(?:\s*{STRING})?(?:\s*,\s*\w+)*"

MAX_NESTING = 100
"""Of scopes, and of brackets and operators in an operand. Compilers stay below 10."""

_COMMENT_OR_STRING = re.compile(f"{COMMENT}|{STRING}")


class Malformed(Exception):
    """Text that is not PTX. The reader that knows the statement's place turns it into an error."""

    def __init__(self, message: str, *, is_limit: bool = False) -> None:
        super().__init__(message)
        self.is_limit = is_limit


def mention_of(name: str) -> re.Pattern[str]:
    """Matches the name where it is not part of a longer one."""
    return re.compile(rf"(?<![\w$%]){re.escape(name)}(?![\w$])")


def blank_comments(text: str) -> str:
    """The text with spaces in place of its comments, so that offsets stay the same."""
    if "/" not in text:
        return text
    return _COMMENT_OR_STRING.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    found = match[0]
    return found if found[0] == '"' else " " * len(found)


def split_list(text: str) -> list[str]:
    """The items between the commas that are outside all brackets, stripped."""
    items: list[str] = []
    pending: list[str] = []
    depth = 0
    for piece in text.split(","):
        pending.append(piece)
        depth += piece.count("{") + piece.count("[") + piece.count("(")
        depth -= piece.count("}") + piece.count("]") + piece.count(")")
        if depth == 0:
            items.append(",".join(pending).strip())
            pending.clear()
    if pending:
        raise Malformed("the brackets do not match")
    return items


def excerpt(text: str) -> str:
    """The start of some text, on one line, to quote in a message."""
    words = " ".join(text[:200].split())
    return words if len(words) <= 40 else f"{words[:37]}..."
