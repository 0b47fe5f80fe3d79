"""Decodes one function: its signature, then its statements."""

import re
from collections.abc import Callable

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source
from kernelwright.ptx.syntax.constants import evaluate_integer
from kernelwright.ptx.syntax.declarations import LINKAGES, SPACES, parse_declaration
from kernelwright.ptx.syntax.model import (
    Brace,
    Directive,
    Function,
    Instruction,
    Item,
    Label,
    Statement,
    Table,
    Variable,
)
from kernelwright.ptx.syntax.operands import Not, Register
from kernelwright.ptx.syntax.scopes import Scopes
from kernelwright.ptx.syntax.tokens import (
    FILE_ARGUMENTS,
    NAME,
    STRING,
    Malformed,
    blank_comments,
    excerpt,
)

SIGNATURE = re.compile(
    r"\.(?:entry|func)\s*+(?:\.attribute\s*\((?:[^()]|\([^()]*\))*+\)\s*+)?"
    rf"(?P<results>\([^()]*\))?\s*(?P<name>{NAME})(?:\s*(?P<parameters>\([^()]*\)))?"
)
_TUNING = re.compile(rf"\s*(\.(\w+)\s*((?:(?:\d\w*|{STRING})(?:\s*,\s*)?)*+)(?:\s*;)?)")
_POSITION = r"\s+\d+\s+\d+\s+\d+"
_STATEMENT = re.compile(
    rf"\s*+(?:(?P<label>{NAME})\s*:(?!:)"
    r"(?:\s*\.(?P<table>branchtargets|calltargets|callprototype)(?P<entries>[^;]*+);)?"
    r"|(?P<instruction>(?:@\s*+(?P<guard>!?\s*+[\w$%]++)\s*)?"
    r"(?P<mnemonic>[a-z_]\w*+(?:\s*\.\w[\w:]*+)*+)\s*+(?P<operands>[^;]*+);)"
    rf"|(?P<line>\.loc{_POSITION}(?:\s*,\s*(?:inlined_at{_POSITION}|\w+\s+[\w$.]+(?:\s*\+\s*\d+)?))*"
    rf"|\.file\s+{FILE_ARGUMENTS}|\.target\s+\w+(?:\s*,\s*\w+)*)"
    rf'|(?P<directive>\.\w(?:[^;"]++|{STRING})*+;)'
    r"|(?P<brace>[{}])|(?:\#[ \t]*(?:line[ \t]+)?\d|@@DWARF)[^\n]*+|;|\Z|(?P<fault>\S)(?s:.*))",
    re.ASCII,
)


def syntax_error(source: Source, fault: Malformed, start: int, end: int) -> InputError:
    span = source.span(start, end)
    if fault.is_limit:
        return InputError(error("limit-exceeded", str(fault), span))
    return InputError(error("syntax-error", str(fault), span))


def decode_function(source: Source, item: Item, module_declares: Callable[[str], bool]) -> Function:
    """`module_declares` is called only if a nested scope declares something."""
    decoder = _Decoder(source, item, module_declares)
    try:
        with CollectorPaused():
            return decoder.function()
    except Malformed as fault:
        raise syntax_error(source, fault, *decoder.place) from None


def _stem(name: str) -> str:
    """What `%r7` and `%r<9>` have in common."""
    return name.rstrip("0123456789")


class _Decoder:
    def __init__(self, source: Source, item: Item, module_declares: Callable[[str], bool]) -> None:
        self.source = source
        self.item = item
        self.origin = item.start
        self.text = blank_comments(source.text[item.start : item.end])
        self.place = item.start, item.start  # Of the statement in hand, for errors.
        self.scopes = Scopes(self._is_repeated, module_declares)
        self.declared: dict[int, list[Variable]] = {}  # By the offset of the declaration.
        self.labels: dict[int, list[re.Match[str]]] = {}  # By the offset of the scope's brace.
        self.name_counts: dict[str, int] = {}
        self.stem_counts: dict[str, int] = {}
        self.range_stems: set[str] = set()
        self.mnemonics: dict[str, tuple[str, tuple[str, ...]]] = {}

    def function(self) -> Function:
        origin = self.origin
        signature = SIGNATURE.search(self.text)
        assert signature, "the module found this function's name with the same pattern"
        results = self._parameters(*signature.span("results"))
        parameters = self._parameters(*signature.span("parameters"))
        opening = (self.item.body_start or self.item.end - 1) - origin
        directives = self._tuning(signature.end(), opening)
        matches = list(_STATEMENT.finditer(self.text, opening + 1, len(self.text) - 1))
        self._survey(matches, [*results, *parameters])
        for variable in (*results, *parameters):
            self.scopes.declare(variable)
        body = self._statements(matches)
        listed = signature.start("parameters") if signature["parameters"] else signature.end()
        return Function(
            self.source,
            self.item,
            results,
            parameters,
            directives,
            tuple(body),
            (origin + listed, origin + signature.end()),
        )

    def _at(self, start: int, end: int) -> tuple[int, int]:
        self.place = self.origin + start, self.origin + end
        return self.place

    def _parameters(self, start: int, end: int) -> tuple[Variable, ...]:
        if start < 0 or not self.text[start + 1 : end - 1].strip():
            return ()
        variables: dict[str, Variable] = {}
        position = start + 1
        for piece in self.text[position : end - 1].split(","):
            first = position + len(piece) - len(piece.lstrip())
            declaration = piece.strip()
            for variable in parse_declaration(declaration, *self._at(first, first + len(declaration))):
                if variables.setdefault(variable.name, variable) is not variable:
                    raise Malformed(f"the parameter `{variable.name}` is declared twice")
            position += len(piece) + 1
        return tuple(variables.values())

    def _tuning(self, position: int, end: int) -> tuple[Directive, ...]:
        directives = []
        while match := _TUNING.match(self.text, position, end):
            place = self._at(*match.span(1))
            if match[2] in ("reqntid", "maxntid", "reqnctapercluster"):
                for size in match[3].split(","):
                    evaluate_integer(size.strip())
            directives.append(Directive(match[2], match[3], *place))
            position = match.end()
        if rest := self.text[position:end].lstrip():
            self._at(end - len(rest), end - len(rest) + 1)
            raise Malformed(f"expected the function's body, found `{excerpt(rest)}`")
        return tuple(directives)

    def _survey(self, matches: list[re.Match[str]], parameters: list[Variable]) -> None:
        """Find each scope's labels, which are used before they stand, and names declared twice."""
        open_scopes = [self.labels.setdefault(-1, [])]
        for variable in parameters:
            self._count(variable.name)
        for match in [match for match in matches if match.lastgroup != "instruction"]:
            kind = match.lastgroup
            if kind in ("label", "entries"):
                open_scopes[-1].append(match)
                self._count(match["label"])
            elif kind == "directive":
                self._survey_directive(match)
            elif kind == "brace" and match[kind] == "{":
                open_scopes.append(self.labels.setdefault(match.start(kind), []))
            elif kind == "brace":
                self._at(*match.span(kind))
                if len(open_scopes) == 1:
                    raise Malformed("this `}` closes nothing; is a `;` missing before it?")
                open_scopes.pop()
            elif kind == "fault":
                self._at(*match.span(kind))
                found = excerpt(self.text[match.start(kind) :].partition("\n")[0])
                raise Malformed(f"expected a statement that ends in `;`, found `{found}`")
        if len(open_scopes) > 1:
            raise Malformed("a scope is not closed; is a `;` missing before its `}`?")

    def _survey_directive(self, match: re.Match[str]) -> None:
        text = match["directive"][:-1]
        word = text[1:].replace(".", " ").split(None, 1)[0]
        place = self._at(*match.span("directive"))
        if word in SPACES or word in LINKAGES or word == "align":
            self.declared[place[0]] = variables = parse_declaration(text, *place)
            for variable in variables:
                self._count(variable.name)
                if variable.register_count is not None:
                    self.range_stems.add(_stem(variable.name))
        elif not text.startswith(".pragma"):
            raise Malformed(f"`{excerpt(text)}` is not a statement of a function")

    def _count(self, name: str) -> None:
        self.name_counts[name] = self.name_counts.get(name, 0) + 1
        stem = _stem(name)
        self.stem_counts[stem] = self.stem_counts.get(stem, 0) + 1

    def _is_repeated(self, name: str) -> bool:
        stem = _stem(name)
        if stem in self.range_stems and self.stem_counts[stem] > 1:
            return True
        return self.name_counts[name] > 1

    def _declare_labels(self, scope: int) -> None:
        for match in self.labels[scope]:
            self._at(*match.span("label"))
            self.scopes.declare_label(match["label"])

    def _statements(self, matches: list[re.Match[str]]) -> list[Statement]:
        body: list[Statement] = []
        self._declare_labels(-1)
        for match in matches:
            kind = match.lastgroup
            if kind == "instruction":
                body.append(self._instruction(match))
            elif kind in ("label", "entries"):
                body.append(self._label(match))
            elif kind == "brace":
                body.append(self._brace(match))
            elif kind is not None:
                place = self._at(*match.span(kind))
                if place[0] in self.declared:
                    body += map(self.scopes.declare, self.declared[place[0]])
                else:
                    name, *rest = match[kind][1:].rstrip(";").replace('"', ' "', 1).split(None, 1)
                    body.append(Directive(name, "".join(rest).strip(), *place))
        return body

    def _instruction(self, match: re.Match[str]) -> Instruction:
        start, end = match.span("instruction")
        self.place = start, end = self.origin + start, self.origin + end
        guard, mnemonic, operands = match.group("guard", "mnemonic", "operands")
        if mnemonic not in self.mnemonics:
            opcode, *modifiers = "".join(mnemonic.split()).split(".")
            self.mnemonics[mnemonic] = opcode, tuple(modifiers)
        opcode, words = self.mnemonics[mnemonic]
        read = self.scopes.call_operands if opcode == "call" else self.scopes.operands
        decoded = read(operands) if operands else ()
        fields = opcode, words, decoded, self._guard(guard) if guard else None, start, end
        return tuple.__new__(Instruction, fields)  # Twice as fast as calling the class.

    def _guard(self, text: str) -> Register | Not:
        register = self.scopes.resolve(text.lstrip("!").strip())
        if not isinstance(register, Register) or register.type != "pred":
            raise Malformed(f"the guard `{register}` is not a declared predicate")
        return Not(register) if text[0] == "!" else register

    def _label(self, match: re.Match[str]) -> Label | Table:
        place = self._at(match.start("label"), match.end())
        name = self.scopes.resolve(match["label"]).name
        if match["table"] is None:
            return Label(name, *place)
        if match["table"] == "callprototype":
            return Table(name, match["table"], (" ".join(match["entries"].split()),), *place)
        entries = (self.scopes.resolve(entry.strip()).name for entry in match["entries"].split(","))
        return Table(name, match["table"], tuple(entries), *place)

    def _brace(self, match: re.Match[str]) -> Brace:
        brace = Brace(match["brace"] == "{", *self._at(*match.span("brace")))
        if brace.opens:
            self.scopes.open()
            self._declare_labels(match.start("brace"))
        else:
            self.scopes.close()
        return brace
