"""Reading the head of a function: its name, its parameters and their types."""

import re
from functools import lru_cache
from typing import NamedTuple

from kernelwright.cxx.fragments import macro_arguments, split_list, without_space
from kernelwright.cxx.lexer import LETTER, is_name, spell, spellings
from kernelwright.cxx.signatures import Param

_TEMPLATE = re.compile(r"\btemplate\b\s*(<?)")
# Nearly every head: perhaps a template's parameters, words, a name, and plain parameters.
_PLAIN = re.compile(
    r"(?:template\s*+<[ ,A-Z_a-z\w\s]*+>\s*+)?+"
    rf"(?:(?!template){LETTER}++\s++|__launch_bounds__\([^()]*+\)\s*+|(?!))++"
    rf"({LETTER}++)\(([\t\n !#-&*-~]*+)\)\s*+\Z"  # ASCII other than quotes and parentheses.
)
_PLAIN_PARAM = re.compile(r"([\w:<>*&\s]*[\s*&])([A-Z]?[a-z_]\w*)")
_BRACKETED_NAME = re.compile(r"\(\s*(\w+)\s*\)\s*(?=\()")
_REVERSED_NAME = re.compile(r"\s*(\w+(?:\s*::\s*\w+)*)")

_NOT_FUNCTIONS = frozenset([
    "alignas", "alignof", "decltype", "noexcept", "operator", "requires", "sizeof", "static_assert", "throw",
    "__declspec",
])  # fmt: skip
_QUALIFIERS = frozenset(["class", "const", "enum", "register", "struct", "typename", "union", "volatile"])
_TYPE_WORDS = _QUALIFIERS | {
    "auto", "bool", "char", "double", "float", "int", "long", "short", "signed", "unsigned", "void",
    "__restrict", "__restrict__",
}  # fmt: skip


class FunctionHead(NamedTuple):
    """Offsets are into the text that was read."""

    name: str  # As written, so perhaps qualified; without template arguments.
    param_text: str  # What stands between its parentheses.
    start: int  # Of `template`, or else of the first word.
    name_start: int
    end: int  # Past the `)` of the parameters.

    @property
    def params(self) -> tuple[Param, ...]:
        return read_params(self.param_text)


def read_function_head(text: str) -> FunctionHead | None:
    """Read a declaration that has no comments or directives, without its `;` or body.

    `None` if it declares no function, or is an explicit instantiation.
    """
    if (plain := _PLAIN.match(text)) and not _is_decoration(plain[1]):
        return tuple.__new__(FunctionHead, (plain[1], plain[2], 0, plain.start(1), plain.end(2) + 1))
    start = position = 0
    found = None
    outside = ""  # What no parentheses enclose. Inside them, an angle may be a comparison.
    while (opening := text.find("(", position)) >= 0:
        if template := _TEMPLATE.search(text, position, opening):
            if not template[1]:
                return None
            start, position = template.start(), split_list(text, template.end())[1] + 1
            found, outside = None, ""
            continue
        arguments = macro_arguments(text, opening)
        if arguments is None or "=" in text[position:opening].rpartition(">")[2]:
            break
        outside += text[position:opening]
        name, name_start = _name_before(text, opening)
        if name == "void" and (bracketed := _BRACKETED_NAME.match(text, opening)):
            name, name_start, opening = bracketed[1], bracketed.start(1), bracketed.end()
            if (arguments := macro_arguments(text, opening)) is None:
                break
        position = arguments[1]
        # Inside template arguments, or an attribute such as `[[deprecated("why")]]`.
        is_nested = outside.count("<") > outside.count(">") or outside.count("[") > outside.count("]")
        if name and not is_nested and not _is_decoration(name) and text[start:name_start].strip():
            found = FunctionHead(name, text[opening + 1 : position - 1], start, name_start, position)
            # A name in capitals may be an attribute's macro, before the real name.
            if not name.isupper():
                break
    return found


def _is_decoration(name: str) -> bool:
    return name in _NOT_FUNCTIONS or name in _TYPE_WORDS or (name.startswith("__") and name.endswith("__"))


def _name_before(text: str, opening: int) -> tuple[str, int]:
    before = text[max(0, opening - 1000) : opening].rstrip()
    end = max(0, opening - 1000) + len(before)
    depth = 0
    while before and (depth or before.endswith(">")):  # The arguments of a specialisation.
        depth += before.endswith(">") - before.endswith("<")
        before, end = before[:-1], end - 1
    match = _REVERSED_NAME.match(before[::-1])
    return (without_space(match[1][::-1]), end - match.end()) if match else ("", end)


def read_params(text: str) -> tuple[Param, ...]:
    """The parameters in the text between a function's parentheses."""
    params = list(map(_read_whole_param, map(str.strip, text.split(","))))
    if None in params:
        params = [_read_param(item) for item in split_list(text)[0]]
    elif len(params) == 1 and text.strip() in ("", "void"):
        return ()
    return tuple(params)  # type: ignore[arg-type]


@lru_cache(maxsize=8192)
def _read_whole_param(text: str) -> Param | None:
    """`None` if the comma after `text` may lie inside brackets or a literal."""
    plain = _PLAIN_PARAM.fullmatch(text)
    if plain and plain[2] not in _TYPE_WORDS and (kind := _whole_type(plain[1])):
        return tuple.__new__(Param, (plain[2], kind, ""))
    if text.count("<") != text.count(">") or re.search(r"""[(\[{"']""", text):
        return None
    return _read_param(text)


@lru_cache(maxsize=4096)
def _whole_type(text: str) -> str | None:
    """`text` in the usual style, if a word after it would be a name and no part of the type."""
    tokens = spellings(text)
    is_whole = text.count("<") == text.count(">") and _name_index([*tokens, "name"]) == len(tokens)
    return spell(tokens) if is_whole else None


def _read_param(text: str) -> Param:
    declaration, default = text, ""
    for equals in re.finditer(r"(?<![=!<>])=(?!=)", text) if "=" in text else ():
        if text.count("(", 0, equals.start()) == text.count(")", 0, equals.start()):
            declaration, default = text[: equals.start()], " ".join(text[equals.end() :].split())
            break
    tokens = spellings(declaration)
    if "[[" in declaration or "__attribute__" in declaration:
        tokens = _without_attributes(tokens)
    # An attribute's macro after the name, as in `int axis UNUSED`.
    if tokens and tokens[-1].isupper() and _name_index(tokens[:-1]) == len(tokens) - 2:
        tokens.pop()
    index = _name_index(tokens)
    name = "" if index is None else tokens.pop(index)
    return Param(name, spell(tokens), default)


def _without_attributes(tokens: list[str]) -> list[str]:
    kept: list[str] = []
    depth = 0
    for index, token in enumerate(tokens):
        follows = tokens[index + 1 : index + 2]
        if depth or (token == "[" and follows == ["["]) or kept[-1:] == ["__attribute__"]:
            kept = kept[:-1] if kept[-1:] == ["__attribute__"] else kept
            depth += (token in ("(", "[")) - (token in (")", "]"))
        else:
            kept.append(token)
    return kept


def _name_index(tokens: list[str]) -> int | None:
    """Where the declared name is among the tokens of a parameter."""
    angles = 0
    end = len(tokens)
    for index, token in enumerate(tokens):
        angles += (token == "<") - (token == ">") - 2 * (token == ">>")
        if angles == 0 and token == "[":
            end = index
            break
        if (
            angles == 0
            and token == "("
            and tokens[index + 1 : index + 2] in (["*"], ["&"])
            and ")" in tokens[index:]
        ):
            end = tokens.index(")", index)  # As in `void (*hook)(int)`.
            break
    if end < 2 or not is_name(tokens[end - 1]) or tokens[end - 1] in _TYPE_WORDS or tokens[end - 2] == "::":
        return None
    return None if _QUALIFIERS.issuperset(tokens[: end - 1]) else end - 1
