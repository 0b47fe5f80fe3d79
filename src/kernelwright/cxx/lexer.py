"""The tokens of C, C++ and CUDA source, for text that need not compile.

Lexing never fails: an unclosed comment runs to the end of the text, an unclosed string to the end of
its line, and a stray `'` is a token of its own. There are three views of one grammar:

- `tokenize` is lossless: the tokens' texts join to the input.
- `code_tokens` drops space and comments, and gives each directive as one token.
- `spellings` gives only the texts, several times faster, for short pieces of code.

The pattern fragments are public so that searches which skip most of a file share this grammar.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple, cast

Kind = Literal[
    "space", "newline", "comment", "name", "number", "string", "character", "punctuator",
    "directive",
]  # fmt: skip

# All fragments are for use with re.DOTALL.
SPLICE = r"\\[ \t]*\r?\n"
LINE_COMMENT = r"//[^\n]*(?:(?:(?<=\\)|(?<=\\\r))\n[^\n]*)*"
BLOCK_COMMENT = r"/\*[^*]*+(?:\*(?!/)[^*]*+)*(?:\*/|\Z)"  # Many times as fast as with `.*?`.
# Were a quote's partner sought without bound and in vain, a line of quotes would take quadratic time.
STRING = r'"[^"\\\n]*(?:\\\r?.[^"\\\n]*)*"?'
CHARACTER = r"'(?:[^'\\\n]|\\\r?.){0,32}'"
# Any literal from its quote on, for searches that do not stop at names and numbers. They must know
# a raw string by what precedes its quote, and the `'` of `1'000` from the start of a character.
RAW_STRING_REST = (
    r'"(?:(?<=\bR")|(?<=\b[uUL]R")|(?<=\bu8R"))'
    r'(?P<delimiter>[^\s()\\"]{0,16})\(.*?(?:\)(?P=delimiter)"|\Z)'
)
DIGIT_SEPARATOR = r"'(?<=[0-9a-fA-F]')(?=\w(?!')|\w'\w)"
LITERAL = f"{RAW_STRING_REST}|{STRING}|{DIGIT_SEPARATOR}|{CHARACTER}"
# The same as `\w`, which asks the Unicode tables about each character and takes three times as long.
LETTER = r"[0-9A-Z_a-z\w]"
NAME = rf"[^\W\d]{LETTER}*"
NUMBER = r"\.?\d(?:[eEpP][+-]|'?\w|\.)*"
# What follows the `#` of a directive, up to the end of its logical line.
DIRECTIVE_REST = (
    rf"""(?:[\t !#-&(-.0-\[\]-~]++|{SPLICE}|{BLOCK_COMMENT}|{LINE_COMMENT}|{STRING}|{CHARACTER}|[^\n])*"""
)

# The usual forms of the same things, which cost less to cross. Taking the line's end saves a step.
SIMPLE_COMMENT = r"//[^\n]*+(?<![\\\r])\n*+"
SIMPLE_STRING = r'''"(?<!R")[^"\\\n]*+"'''
SIMPLE_INCLUDE = r"""\#(?:include ["<][a-z_\w/.-]++[">]|pragma [a-z]++)(?:\n++| ++(?=//))"""

_PREFIX = r"(?:u8|[uUL])?"
_OPERATOR = r"\.\.\.|<=>|->\*?|<<=?|>>=?|::|\.\*|\+\+|--|&&|\|\||\#\#|[-+*/%&|^!=<>]="


def any_number_of(*alternatives: str) -> str:
    """A pattern for a run of `alternatives`, which may hold no group. It never backtracks."""
    # Before Python 3.11.5 a failed alternative left the position moved; the last one puts it back.
    return f"(?:{'|'.join(alternatives)}|(?!))*+"


class Token(NamedTuple):
    """A piece of source text, and the index in the text of its first character."""

    kind: Kind
    text: str
    offset: int

    @property
    def end(self) -> int:
        """The index just past the token."""
        return self.offset + len(self.text)


@cache
def _token_pattern() -> re.Pattern[str]:
    return re.compile(
        rf"(?P<newline>\r?\n)|(?P<space>(?:[ \t\f\v\ufeff]|\r(?!\n)|{SPLICE})+)"
        rf"|(?P<comment>{LINE_COMMENT}|{BLOCK_COMMENT})"
        rf"|(?P<string>{_PREFIX}(?:R{RAW_STRING_REST}|{STRING}))|(?P<character>{_PREFIX}{CHARACTER})"
        rf"|(?P<name>{NAME})|(?P<number>{NUMBER})|(?P<punctuator>{_OPERATOR}|.)",
        re.DOTALL,
    )


@cache
def _spelling_pattern() -> re.Pattern[str]:
    return re.compile(
        rf"{LINE_COMMENT}|{BLOCK_COMMENT}|{SPLICE}|\ufeff"
        rf"|({_PREFIX}(?:R{RAW_STRING_REST}|{STRING}|{CHARACTER})|{NAME}|{NUMBER}|{_OPERATOR}|\S)",
        re.DOTALL,
    )


def tokenize(text: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """Yield every token of `text[start:end]`, space and comments included.

    A backslash-newline is `space`, so a `newline` token always ends a logical line.
    """
    for match in _token_pattern().finditer(text, start, len(text) if end is None else end):
        yield Token(cast(Kind, match.lastgroup), match[0], match.start())


def code_tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    """The tokens of `text[start:end]` without space and comments.

    A preprocessor directive is one `directive` token, from its `#` to its last token, so the
    braces and calls in a macro's definition are not mistaken for code.
    """
    tokens: list[Token] = []
    first_on_line = True
    directive: tuple[int, int] | None = None
    for token in tokenize(text, start, end):
        if token.kind == "newline":
            if directive:
                tokens.append(Token("directive", text[slice(*directive)], directive[0]))
            first_on_line, directive = True, None
        elif token.kind not in ("space", "comment"):
            if directive:
                directive = directive[0], token.end
            elif first_on_line and token.text == "#":
                directive = token.offset, token.end
            else:
                tokens.append(token)
            first_on_line = False
    if directive:
        tokens.append(Token("directive", text[slice(*directive)], directive[0]))
    return tokens


def spellings(text: str) -> list[str]:
    """The texts of the tokens of `text`, without space and comments."""
    return [token for token, _ in _spelling_pattern().findall(text) if token]


def is_name(spelling: str) -> bool:
    """Whether a token's text is an identifier or a keyword."""
    return spelling.isidentifier()


def spell(tokens: Iterable[str]) -> str:
    """Join tokens' texts in one usual style, such as `const std::map<int, T*>& x`."""
    pieces: list[str] = []
    previous = ""
    for token in tokens:
        starts_word = token[0].isalnum() or token[0] in "_\"'"
        follows_word = previous and (previous[-1].isalnum() or previous[-1] in "_\"'*&>)")
        would_open_comment = previous == "/" and token[0] in "/*"
        if previous == "," or (starts_word and follows_word) or would_open_comment:
            pieces.append(" ")
        pieces.append(token)
        previous = token
    return "".join(pieces)
