"""Prints modules and functions. What has not changed keeps its text, comments and spacing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from kernelwright.ptx.syntax.model import Function, Instruction, Item, Label, Statement, Variable
from kernelwright.ptx.syntax.module import Module
from kernelwright.ptx.syntax.operands import Register, registers_in

_PIECE = 1 << 16


def print_module(module: Module, replacements: Mapping[Item, str] | None = None) -> str:
    """The module's text, with new text in place of some items."""
    return "".join(module_pieces(module, replacements or {}))


def module_pieces(module: Module, replacements: Mapping[Item, str]) -> Iterator[str]:
    """As `print_module`, a little at a time, so that writing a large module does not copy it whole."""
    text, position = module.source.text, 0
    changes = sorted((item.start, item.end, new) for item, new in replacements.items())
    for start, end, new in (*changes, (len(text), len(text), "")):
        yield from (text[at : min(at + _PIECE, start)] for at in range(position, start, _PIECE))
        yield new
        position = end


def print_function(
    function: Function,
    body: Sequence[Statement] | None = None,
    parameters: Sequence[Variable] | None = None,
) -> str:
    """The text of `function.item` with another body, another parameter list, or both.

    A statement equal to the one that was read at its offset is copied, with the comments before
    it. Any other is spelled on a line of its own. Registers that no statement of `body` declares
    are declared at the top.
    """
    text, item = function.source.text, function.item
    assert item.body_start is not None, "a prototype has no body to print"
    header = text[item.start : item.body_start + 1]
    if parameters is not None and tuple(parameters) != function.parameters:
        start, end = function.parameter_list
        listed = ",".join(f"\n\t{parameter.declarator}" for parameter in parameters)
        header = f"{text[item.start : start]}({listed}\n){text[end : item.body_start + 1]}"
    if body is None or (function.renamed and tuple(body) == function.body):
        return header + text[item.body_start + 1 : item.end]
    declared = [*function.results, *function.parameters, *body]
    declarations = [
        f"\n\t.reg .{kind.replace('.', ' .')} \t{', '.join(names)};"
        for kind, names in _undeclared(declared).items()
    ]
    last = function.body[-1].end if function.body else item.body_start + 1
    return "".join((header, *declarations, *_statements(function, body), text[last : item.end]))


def _statements(function: Function, body: Sequence[Statement]) -> list[str]:
    text = function.source.text
    # For each statement that can be copied: where the text that leads up to it starts.
    lead: dict[Statement, int] = {}
    sharing = Counter(statement.start for statement in function.body)
    is_whole, renamed = tuple(body) == function.body, function.renamed
    position = (function.item.body_start or 0) + 1
    for statement in function.body:
        if statement.start not in renamed and (is_whole or sharing[statement.start] == 1):
            lead[statement] = position
        position = statement.end
    pieces = []
    previous_end = (function.item.body_start or 0) + 1
    for statement in body:
        # Popped, so that the copies of an unrolled statement do not repeat its comments.
        start = lead.pop(statement, None)
        if start is not None and (start == previous_end or start < statement.start):
            pieces.append(text[start : statement.end])
        else:
            pieces.append(f"\n{statement}" if isinstance(statement, Label) else f"\n\t{statement}")
        previous_end = statement.end
    return pieces


def _undeclared(statements: Sequence[Statement]) -> dict[str, list[str]]:
    """The names of the registers that need a declaration, by type."""
    used: dict[Register, None] = {}
    names: set[str] = set()
    ranges: dict[str, int] = {}
    for statement in statements:
        if isinstance(statement, Instruction):
            for operand in (*statement.operands, statement.guard):
                if isinstance(operand, Register):
                    used[operand] = None
                elif operand is not None:
                    used.update(dict.fromkeys(registers_in(operand)))
        elif isinstance(statement, Variable) and statement.register_count is None:
            names.add(statement.name)
        elif isinstance(statement, Variable):
            ranges[statement.name] = max(statement.register_count or 0, ranges.get(statement.name, 0))
    by_type: dict[str, list[str]] = {}
    for register in used:
        if register.name not in names and not _in_range(register.name, ranges):
            by_type.setdefault(register.type, []).append(register.name)
    return by_type


def _in_range(name: str, ranges: Mapping[str, int]) -> bool:
    splits = range(len(name.rstrip("0123456789")), len(name))
    return any(int(name[split:]) < ranges.get(name[:split], 0) for split in splits)
