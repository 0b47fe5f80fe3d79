"""Macro definitions, and their expansion as the C preprocessor does it, within a budget.

Expansion goes from text to text. Two marks that no source holds stand in for what a compiler
keeps on its tokens: where a replacement begins and ends, and that a name may never expand again.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from kernelwright.cxx import limits
from kernelwright.cxx.fragments import macro_arguments
from kernelwright.cxx.lexer import CHARACTER, NAME, NUMBER, RAW_STRING_REST, STRING
from kernelwright.cxx.limits import LimitError, SourceError

_EDGE = "\0"
_PAINT = "\ud800"
_BLANK = " \t\r\n\f\v" + _EDGE

_QUOTED = rf"(?:u8|[uUL])?(?:R{RAW_STRING_REST}|{STRING}|{CHARACTER})"
# The lookahead is redundant, but spares trying each alternative at each space and bracket.
_NAMES = re.compile(
    rf"(?![ \0\n(),:;<>&*])(?:{_QUOTED}|{_PAINT}\w+|(?P<name>{NAME})|{NUMBER}|\#\#?)", re.DOTALL
)
_HEAD = re.compile(rf"\s*({NAME})(?:\(([^()]*)\)|(?![\w(]))")
_OPENING = re.compile(r"[\s\0]*\(")
_JOINING_EDGE = re.compile(r"""\0(?:(?<=\w\0)\0*(?=[\w"'])|(?<=[-+*/<>&|=!:%^]\0)\0*(?=[-+*/<>&|=:]))""")

# A replacement list is plain texts and (what to do, with what) steps.
_Piece = str | tuple[str, "int | list[_Piece]"]


class Macro:
    """One `#define`. `params` is `None` for an object-like macro."""

    __slots__ = ("_pieces", "body", "name", "params", "variadic")

    def __init__(self, name: str, params: tuple[str, ...] | None, body: str, variadic: bool = False):
        self.name = name
        self.params = params
        self.body = body
        self.variadic = variadic  # Then the last parameter takes the remaining arguments.
        self._pieces: list[_Piece] | None = None

    def pieces(self) -> list[_Piece]:
        if self._pieces is None:
            self._pieces = _split_body(self, self.body)
        return self._pieces


@lru_cache(maxsize=4096)
def parse_macro(text: str) -> Macro:
    """Read what follows `#define`, without comments. Raises `SourceError`."""
    head = _HEAD.match(text)
    if head is None:
        raise SourceError("`#define` needs a name, and parameters that close")
    body = text[head.end() :].strip()
    if '"' not in body and "'" not in body:
        body = " ".join(body.split())  # Aligned backslashes leave long gaps, which each use would cross.
    if head[2] is None:
        return Macro(head[1], None, body)
    params = [param.strip() for param in head[2].split(",")] if head[2].strip() else []
    variadic = bool(params) and params[-1].endswith("...")
    if variadic:
        params[-1] = params[-1][:-3].strip() or "__VA_ARGS__"
    return Macro(head[1], tuple(params), body, variadic)


def _split_body(macro: Macro, body: str) -> list[_Piece]:
    """Find the parameters and operators. `##` leaves its operands side by side, with no edge."""
    params = macro.params or ()
    pieces: list[_Piece] = []
    done = position = 0
    pasting = False
    while match := _NAMES.search(body, position):
        word, position = match[0], match.end()
        optional = word == "__VA_OPT__" and macro.variadic and _OPENING.match(body, position)
        if not (word == "##" or word in params or optional):
            continue
        before = body[done : match.start()]
        before = before.lstrip() if pasting else before
        pasted, pasting, done = pasting and not before, word == "##", position
        if pasting:
            pieces.append(before.rstrip())
            continue
        operand: int | list[_Piece]
        if optional:
            found = macro_arguments(body, optional.end() - 1)
            if found is None or "__VA_OPT__" in ",".join(found[0]):
                raise SourceError(f"`__VA_OPT__` is nested or never closes in `{macro.name}`")
            action, operand = "optional", _split_body(macro, ",".join(found[0]).strip())
            done = position = found[1]
        else:
            action, operand = "expand", params.index(word)
        pastes_on = body[position : position + 200].lstrip().startswith("##")
        if before.rstrip().endswith("#"):
            before, action = before.rstrip()[:-1], "quote"
            pasted = pasted or (not before and body[: match.start()].rstrip()[:-1].rstrip().endswith("##"))
        elif action == "expand" and (pasted or pastes_on):
            action = "paste"
            if pasted and macro.variadic and word == params[-1] and str(pieces[-1]).endswith(","):
                pieces[-1], action = str(pieces[-1])[:-1], "comma"
        pieces += [before + ("" if pasted else _EDGE), (action, operand), "" if pastes_on else _EDGE]
    pieces.append(body[done:].lstrip() if pasting else body[done:])
    return [piece for piece in pieces if piece]


class Budget:
    """The work that expansions may still do. Several expansions can share one."""

    __slots__ = ("size", "steps")

    def __init__(self) -> None:
        self.steps = limits.MAX_EXPANSION_STEPS
        self.size = limits.MAX_EXPANSION_SIZE

    def spend(self, macro: Macro, size: int) -> None:
        self.steps -= 1
        self.size -= size
        if self.steps < 0 or self.size < 0:
            raise LimitError(
                f"expanding `{macro.name}` passes the limit of {limits.MAX_EXPANSION_STEPS:,} replacements "
                f"or {limits.MAX_EXPANSION_SIZE:,} characters for one file"
            )


def expand(
    text: str,
    lookup: Callable[[str], Macro | None],
    budget: Budget | None = None,
    may_hold_macro: Callable[[str], bool] = bool,
) -> str:
    """`text`, which has no comments or directives, with its macros replaced. Raises `SourceError`.

    `may_hold_macro` is a quick test that spares looking up each name of a text that has none.
    """
    if not may_hold_macro(text):
        return text
    result = _Expansion(lookup, budget or Budget(), may_hold_macro).scan(text, frozenset(), 0)
    return _JOINING_EDGE.sub(" ", result.replace(_PAINT, "")).replace(_EDGE, "")


class _Expansion:
    def __init__(
        self, lookup: Callable[[str], Macro | None], budget: Budget, may_hold_macro: Callable[[str], bool]
    ) -> None:
        self.lookup = lookup
        self.budget = budget
        self.may_hold_macro = may_hold_macro

    def scan(self, text: str, disabled: frozenset[str], depth: int) -> str:
        """Replace the first macro, and go on from the start of its replacement."""
        if depth > limits.MAX_NESTING:
            raise LimitError(f"macro calls nest more than {limits.MAX_NESTING} deep")
        done: list[str] = []
        # The macros being replaced, innermost last, each with the length of the text after it.
        active: dict[str, int] = {}
        copied = position = 0
        while match := _NAMES.search(text, position):
            position = match.end()
            name = match["name"]
            macro = self.lookup(name) if name else None
            if macro is None:
                continue
            _leave(active, len(text) - match.start())
            if name in active or name in disabled:
                done += text[copied : match.start()], _PAINT
                copied = match.start()
                continue
            arguments: list[str] = []
            if macro.params is not None:
                opening = _OPENING.match(text, position)
                if opening is None:
                    continue
                arguments, position = _read_arguments(macro, text, opening.end() - 1, active)
            outer = disabled.union(active) if arguments else disabled
            replacement = self.replace(macro, macro.pieces(), arguments, outer, depth)
            done.append(text[copied : match.start()])
            active[name] = len(text) - position
            self.budget.spend(macro, active[name] // 256 + len(outer))
            text = f"{_EDGE}{replacement}{_EDGE}{text[position:]}"
            copied = position = 0
            if len(text) < 4 * len(replacement) + 40 and not self.may_hold_macro(text):
                break
        return "".join(done) + text[copied:]

    def replace(
        self, macro: Macro, pieces: list[_Piece], arguments: list[str], disabled: frozenset[str], depth: int
    ) -> str:
        expanded: dict[int, str] = {}

        def argument(index: int) -> str:
            if index not in expanded:
                given = arguments[index] if index < len(arguments) else ""
                expanded[index] = (
                    self.scan(given, disabled, depth + 1) if self.may_hold_macro(given) else given
                )
            return expanded[index]

        def perform(action: str, operand: int | list[_Piece]) -> str:
            if isinstance(operand, list):
                given = argument(len(macro.params or ()) - 1).strip(_BLANK)
                text = self.replace(macro, operand, arguments, disabled, depth).strip(_BLANK) if given else ""
            elif action == "expand":
                return argument(operand)
            elif operand == len(arguments):  # No variadic argument, not even an empty one.
                return '""' if action == "quote" else ""
            else:
                text = arguments[operand]
            if action == "quote":
                return _quote(text)
            return "," + text if action == "comma" else text

        parts: list[str] = []
        for piece in pieces:
            part = piece if isinstance(piece, str) else perform(*piece)
            self.budget.size -= len(part)
            if self.budget.size < 0:
                self.budget.spend(macro, 0)
            parts.append(part)
        text = "".join(parts)
        return _unpaint_pasted(parts) if _PAINT in text else text


def _leave(active: dict[str, int], remaining: int) -> list[tuple[str, int]]:
    """Remove and return the replacements that end before the last `remaining` characters."""
    left = []
    while active and next(reversed(active.values())) >= remaining:
        left.append(active.popitem())
    return left


def _read_arguments(macro: Macro, text: str, opening: int, active: dict[str, int]) -> tuple[list[str], int]:
    found = macro_arguments(text, opening)
    if found is None:
        raise SourceError(f"the argument list of `{macro.name}` never closes")
    arguments, end = found
    # A name that is read inside its own replacement stays as it is, even if the call ends outside.
    for name, after in _leave(active, len(text) - end + 1):
        start = opening + 1
        for index, argument in enumerate(arguments):
            inside = max(0, len(text) - after - start)
            arguments[index] = _paint(name, argument[:inside]) + argument[inside:]
            start += len(argument) + 1
    count = len(macro.params or ())
    if macro.variadic and len(arguments) > count:
        arguments[count - 1 :] = [",".join(arguments[count - 1 :])]
    arguments = [argument.strip(_BLANK) for argument in arguments]
    if arguments == [""] and count == macro.variadic:
        return [], end
    if not count - macro.variadic <= len(arguments) <= count:
        wanted = f"at least {count - 1}" if macro.variadic else count
        raise SourceError(f"`{macro.name}` takes {wanted} argument(s), not {len(arguments)}")
    return arguments, end


def _paint(name: str, text: str) -> str:
    return _NAMES.sub(lambda match: _PAINT + name if match[0] == name else match[0], text)


def _unpaint_pasted(parts: list[str]) -> str:
    """Join `parts`. A name made by pasting is a new one, free to expand."""
    text = ""
    for part in parts:
        if re.search(r"\w\Z", text[-1:]) and re.match(rf"{_PAINT}|\w", part):
            head, paint, last = text.rpartition(_PAINT)
            text = head + last if paint and last.isidentifier() else text
            part = part.removeprefix(_PAINT)
        text += part
    return text


def _quote(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        if match[0].isspace():
            return " "
        return match[0].replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")

    text = text.replace(_EDGE, "").replace(_PAINT, "")
    return '"' + re.sub(rf"{_QUOTED}|\w+|\s+", escape, text, flags=re.DOTALL) + '"'
