"""Reads operands, resolving each name in the scopes that enclose it."""

import re
from collections.abc import Callable
from functools import lru_cache

from kernelwright.ptx.syntax.constants import evaluate, evaluate_integer, is_decimal
from kernelwright.ptx.syntax.model import SUFFIX, Variable
from kernelwright.ptx.syntax.operands import (
    Address,
    Compound,
    Group,
    Not,
    Operand,
    Pair,
    Register,
    Special,
    Symbol,
    Vector,
)
from kernelwright.ptx.syntax.tokens import MAX_NESTING, NAME, Malformed, excerpt, split_list

_NAME_AND_REST = re.compile(rf"({NAME})\s*(.*)", re.DOTALL)
_OPEN_BRACKET = re.compile(r"\[[^\],]*+(?!\])")  # A comma, or the end, comes before it is closed.
_NAME_OR_WORD = rf"(\.?\d[\w.]*|\.[\w:]+)|({NAME})"
_DIGITS = "0123456789"
_MAX_INDEX_DIGITS = 10


class _Scope:
    __slots__ = ("decoded", "names", "ranges")

    def __init__(self) -> None:
        self.names: dict[str, Register | Symbol] = {}  # With each name of a range that has been met.
        self.ranges: dict[str, tuple[int, Register | Symbol]] = {}  # `%r<5>` by `%r`, with its new prefix.
        self.decoded: list[str] = []  # The operands first met in it, which may mean something else outside.

    def find(self, name: str) -> Register | Symbol | None:
        found = self.names.get(name)
        if found or not self.ranges:
            return found
        split, end = len(name.rstrip(_DIGITS)), len(name)
        if end - split > _MAX_INDEX_DIGITS:
            split = end - _MAX_INDEX_DIGITS
        while split < end:
            if declared := self.ranges.get(name[:split]):
                count, stem = declared
                if (index := int(name[split:])) < count:
                    # `_replace` would double the cost of each new register.
                    found = self.names[name] = tuple.__new__(type(stem), (f"{stem[0]}{index}", stem[1]))
                    return found
            split += 1
        return None


class Scopes:
    """The scopes open at some point of a function, the function's own first."""

    def __init__(self, is_repeated: Callable[[str], bool], module_declares: Callable[[str], bool]) -> None:
        """`is_repeated` says whether more than one scope of the function declares a name."""
        self._is_repeated = is_repeated
        self._module_declares = module_declares
        self._open = [_Scope()]
        self._known: dict[str, Operand] = {}  # By text.
        self._depth = 0
        self._renames = 0

    def open(self) -> None:
        if len(self._open) > MAX_NESTING:
            raise Malformed(f"scopes nest more than {MAX_NESTING} deep", is_limit=True)
        self._open.append(_Scope())

    def close(self) -> None:
        for text in self._open.pop().decoded:
            self._known.pop(text, None)

    def declare(self, variable: Variable) -> Variable:
        """Bind the name, and return the variable under its unique name."""
        name = self._unique(variable.name)
        if variable.register_count is None:
            self._open[-1].names[variable.name] = variable.operand(name)
        else:
            self._open[-1].ranges[variable.name] = variable.register_count, variable.operand(name)
            self._known.clear()
        return variable if name == variable.name else variable._replace(name=name)

    def declare_label(self, name: str) -> None:
        if name in self._open[-1].names:
            raise Malformed(f"`{name}` is defined twice")
        self._open[-1].names[name] = Symbol(self._unique(name))

    def _unique(self, name: str) -> str:
        is_nested = len(self._open) > 1
        hides = is_nested and (self._module_declares(name) or any(scope.find(name) for scope in self._open))
        if hides or not is_nested:
            self._known.clear()
        if not (hides or (is_nested and self._is_repeated(name))):
            return name
        self._renames += 1
        return f"{name}{SUFFIX}{self._renames}_"

    def resolve(self, name: str) -> Register | Symbol:
        for scope in reversed(self._open):
            if found := scope.find(name):
                return found
        return Symbol(name)

    def operands(self, text: str) -> tuple[Operand, ...]:
        """The operands in a list that commas separate."""
        known, operands = self._known, []
        is_nested = "{" in text or "(" in text or ("[" in text and _OPEN_BRACKET.search(text))
        for item in split_list(text) if is_nested else text.split(","):
            item = item.strip()
            operands.append(known.get(item) or self._new_operand(item))
        return tuple(operands)

    def operand(self, text: str) -> Operand:
        return self._known.get(text := text.strip()) or self._new_operand(text)

    def _new_operand(self, text: str) -> Operand:
        scope = self._open[-1]
        # Most are a register of the innermost scope.
        operand: Operand | None = scope.find(text)
        if operand is None:
            self._depth += 1
            if self._depth > MAX_NESTING:
                raise Malformed(f"an operand nests more than {MAX_NESTING} deep", is_limit=True)
            operand = self._decode(text)
            self._depth -= 1
        self._known[text] = operand
        scope.decoded.append(text)
        return operand

    def _decode(self, text: str) -> Operand:
        if not text:
            raise Malformed("an operand is missing")
        inner = text[1:-1].strip()
        if text[0] == "[" and text[-1] == "]":
            return self._address(text, inner)
        if named := _NAME_AND_REST.match(text):
            return self._name(text, named[1], named[2])
        if text[0] == "{" and text[-1] == "}":
            return Vector(self.operands(inner))
        if text[0] == "{" and "|" in text:
            return self._pair(text)
        if text[0] == "!" and isinstance(negated := self.resolve(text[1:].strip()), Register):
            return Not(negated)
        if text[0] in _DIGITS or is_decimal(text) or not self._has_names(text):
            return evaluate(text)
        return self._compound(text)

    def call_operands(self, text: str) -> tuple[Operand, ...]:
        """As `operands`, but parentheses make a list and not an expression."""
        operands: list[Operand] = []
        for item in split_list(text):
            if item[:1] == "(" and item[-1] == ")":
                inner = item[1:-1].strip()
                operands.append(Group(self.operands(inner) if inner else ()))
            else:
                operands.append(self.operand(item))
        return tuple(operands)

    def _name(self, text: str, name: str, rest: str) -> Operand:
        if name == "WARP_SZ":
            return evaluate(text)
        if rest[:1] == "|":
            return self._pair(text)
        found = self.resolve(name)
        if name[0] == "%" and isinstance(found, Symbol) and _is_special(name):
            if re.fullmatch(r"(\.\w)?", rest):
                return Special(name + rest)
        elif not rest:
            return found
        elif rest[0] in "+-" and isinstance(found, Symbol):
            return Symbol(found.name, evaluate_integer(rest))
        if rest[0] not in ".[+-":
            raise Malformed(f"expected `,` or `;` after `{name}`")
        return self._compound(text)

    def _pair(self, text: str) -> Pair:
        first, _, second = text.partition("|")
        return Pair(self.operand(first), self.operand(second))

    def _address(self, text: str, inner: str) -> Operand:
        if "," in inner:
            return self._compound(text)
        named = _NAME_AND_REST.match(inner)
        if not named:
            return Address(None, evaluate_integer(inner))
        rest = named[2]
        if rest and rest[0] not in "+-":
            return self._compound(text)
        return Address(self.resolve(named[1]), _displacement(rest) if rest else 0)

    def _has_names(self, text: str) -> bool:
        names = (name for _, name in re.findall(_NAME_OR_WORD, text) if name)
        return any(name != "WARP_SZ" and name.strip("%" + _DIGITS) for name in names)

    def _compound(self, text: str) -> Compound:
        if re.search(r"[^\w\s$%.,:+\-*|!()\[\]{}]|[\w$\]}]\s+[\w$%@]", text, re.ASCII):
            raise Malformed(f"`{excerpt(text)}` is not an operand; is a `,` or `;` missing?")
        parts: list[str | Register | Symbol] = []
        position = 0
        for match in re.finditer(_NAME_OR_WORD, text):
            if match[2]:
                parts += text[position : match.start()], self.resolve(match[2])
                position = match.end()
        parts.append(text[position:])
        return Compound(tuple(part for part in parts if part != ""))


@lru_cache(maxsize=1024)
def _displacement(text: str) -> int:
    offset = evaluate_integer(text.removeprefix("+").strip())
    return offset - (offset >> 63 == 1) * (1 << 64)


_SPECIAL_STEMS = frozenset(
    """
    tid ntid laneid warpid nwarpid ctaid nctaid smid nsmid gridid is_explicit_cluster clusterid
    nclusterid cluster_ctaid cluster_nctaid cluster_ctarank cluster_nctarank lanemask_eq lanemask_le
    lanemask_lt lanemask_ge lanemask_gt clock clock_hi pm envreg globaltimer globaltimer_lo
    globaltimer_hi reserved_smem_offset_begin reserved_smem_offset_end reserved_smem_offset_cap
    reserved_smem_offset total_smem_size aggr_smem_size dynamic_smem_size current_graph_exec
    """.split()  # noqa: SIM905
)


def _is_special(name: str) -> bool:
    """Numbers are dropped, as in `%clock64`, `%envreg3` and `%pm0_64`."""
    return name[1:].rstrip(_DIGITS + "_") in _SPECIAL_STEMS
