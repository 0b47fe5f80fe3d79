"""Reading C++ literals, and spelling users' text so that it stays text in C and C++.

Each reader returns None for text that is not exactly one literal of its kind. Patterns are
compiled on first use, through the cache of `re`, so importing this module costs nothing.
"""

import re
from collections.abc import Container

_NAMED_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_SPELT_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r", "?": "\\?"}

_STRING = r'(?s)\s*(?:u8|[uUL])?(?:"((?:[^"\\\n]|\\.)*+)"|R"([^\s()\\]{0,16})\((.*?)\)\2")\s*'
_ESCAPE = r"(?s)\\([0-7]{1,3}|x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
_INTEGER = r"(?ai)(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,99})(?:u?(?:ll?|z)?|(?:ll?|z)u)"
_DECIMAL_FLOAT = r"(?ai)((?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)[fl]?"
_HEX_FLOAT = r"(?ai)(0x(?:[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)p[+-]?\d+)[fl]?"


def is_identifier(text: str) -> bool:
    """Whether `text` is a name that every C and C++ compiler accepts, keywords aside."""
    return text.isascii() and text.isidentifier()


def free_identifier(name: str, taken: Container[str]) -> str:
    """`name`, with as many `_` after it as it needs to be none of those taken."""
    while name in taken:
        name += "_"
    return name


def string_literal(text: str) -> str:
    """A literal, quotes included, that holds the UTF-8 bytes of `text`.

    It is printable ASCII, so its meaning does not depend on the compiler's character set.
    """
    # The second of two question marks is escaped, or the pair could open a trigraph.
    return '"' + re.sub(r"[^ !#-\[\]-~]|(?<=\?)\?", _spell_character, text) + '"'


def _spell_character(match: re.Match[str]) -> str:
    if match[0] in _SPELT_ESCAPES:
        return _SPELT_ESCAPES[match[0]]
    # An octal escape ends after three digits; a hexadecimal one would swallow what follows.
    return "".join(f"\\{byte:03o}" for byte in match[0].encode("utf-8", "surrogateescape"))


def comment_text(text: str) -> str:
    """`text` as one line that cannot end, extend or nest a `//` or `/* */` comment."""
    line = "".join(character if character.isprintable() else " " for character in text).strip()
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?\?)(?=[/=()'<>!-])", " ", line)
    # A backslash at the end would splice the next line into the comment.
    return line + "." if line.endswith("\\") else line


def read_string(spelling: str) -> str | None:
    """The text of one string literal or of several adjacent ones, raw or not, with any prefix."""
    pattern = re.compile(_STRING)
    data = bytearray()
    position = 0
    while match := pattern.match(spelling, position):
        piece = _encode(match[3]) if match[1] is None else _unescape(match[1])
        if piece is None:
            return None
        data += piece
        position = match.end()
    if position == 0 or position < len(spelling):
        return None
    return data.decode("utf-8", "surrogateescape")


def read_character(spelling: str) -> int | None:
    """The code of a literal of one character, such as `'a'` or `L'\\n'`."""
    match = re.fullmatch(r"(?:u8|[uUL])?'((?:[^'\\\n]|\\.)++)'", spelling)
    data = _unescape(match[1]) if match else None
    if data is None:
        return None
    if len(data) == 1:
        return data[0]
    text = data.decode("utf-8", "surrogateescape")
    return ord(text) if len(text) == 1 else None


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _unescape(body: str) -> bytes | None:
    if "\\" not in body:
        return _encode(body)
    data = bytearray()
    # Splitting on a pattern with one group alternates plain text and escapes.
    for index, part in enumerate(re.split(_ESCAPE, body)):
        piece = _escaped_bytes(part) if index % 2 else _encode(part)
        if piece is None:
            return None
        data += piece
    return bytes(data)


def _escaped_bytes(escape: str) -> bytes | None:
    """What the text after a backslash stands for; None if it is malformed or out of range."""
    kind = escape[0]
    try:
        if kind in "01234567":
            return bytes([int(escape, 8)])
        if kind == "x":
            return bytes([int(escape[1:], 16)])
        if kind in "uU":
            return chr(int(escape[1:], 16)).encode()
    except (ValueError, OverflowError):
        return None
    return b"" if kind == "\n" else _encode(_NAMED_ESCAPES.get(kind, kind))


def _without_separators(spelling: str) -> str:
    return re.sub(r"(?<=\w)'(?=\w)", "", spelling) if "'" in spelling else spelling


def read_integer(spelling: str) -> int | None:
    """The value of an integer literal in any base, with any suffix. A sign is an operator."""
    match = re.fullmatch(_INTEGER, _without_separators(spelling))
    if not match:
        return None
    digits = match[1]
    return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)


def read_float(spelling: str) -> float | None:
    """The value, in double precision, of a floating literal. A sign is an operator."""
    spelling = _without_separators(spelling)
    if match := re.fullmatch(_DECIMAL_FLOAT, spelling):
        return float(match[1])
    if spelling[:2] in ("0x", "0X") and (match := re.fullmatch(_HEX_FLOAT, spelling)):
        try:
            return float.fromhex(match[1])
        except OverflowError:
            return float("inf")
    return None
