"""Puts an optimised body into the text of its entry: alone, or behind a guard."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, warning
from kernelwright.ptx.flow.program import Unsupported
from kernelwright.ptx.passes import inline, merge, noncoherent, relayout, reuse, unroll
from kernelwright.ptx.specializer.assumptions import Assumptions, Reliance, Settings
from kernelwright.ptx.specializer.budget import Overdrawn, RegisterBudget
from kernelwright.ptx.specializer.guard import guard_lines
from kernelwright.ptx.specializer.pipeline import Body, Optimizer
from kernelwright.ptx.specializer.substitute import substitute_parameters
from kernelwright.ptx.ssa.builder import Remark
from kernelwright.ptx.syntax import Function, Instruction, Item, Label, Module, Variable
from kernelwright.ptx.syntax.tokens import blank_comments, mention_of

if TYPE_CHECKING:
    from kernelwright.ptx.toolchain import Resources

# What is given up, in turn, while the result needs too many registers.
_RETREATS = ((reuse.NAME,), (unroll.NAME, inline.NAME), (noncoherent.NAME,), (relayout.NAME, merge.NAME))
# For each directive that is added, the one of the entry's own that may not stand beside it.
_REPLACES = {"reqntid": "maxntid", "maxnreg": "maxnreg"}


class Rewritten(NamedTuple):
    """An entry's new body, from its `{` to its `}`, and what goes with it."""

    body: str
    directives: tuple[str, ...]
    reliance: Reliance
    remarks: list[Remark]
    warnings: tuple[Diagnostic, ...] = ()
    constants: str = ""  # Declarations that stand before the entry.

    def reads(self, parameter: Variable) -> bool:
        name = parameter.name
        return name in self.body and bool(mention_of(name).search(blank_comments(self.body)))


def rewrite(optimizer: Optimizer, assumptions: Assumptions, settings: Settings) -> Rewritten:
    try:
        with CollectorPaused():
            return _within_budget(optimizer, assumptions, settings)
    except Overdrawn as reason:
        refusal = Unsupported(str(reason), optimizer.entry.item.start)
    except Unsupported as found:
        refusal = found
    return _barely_rewritten(optimizer, assumptions, settings, refusal)


def _within_budget(optimizer: Optimizer, assumptions: Assumptions, settings: Settings) -> Rewritten:
    """Gives up passes until the result fits its registers."""
    entry = optimizer.entry
    budget = RegisterBudget(entry, assumptions.block, settings)
    budget.require_room(optimizer.program(inline.NAME not in settings.disabled).pressure)
    retreats: list[Remark] = []
    while True:
        body = optimizer.optimize(assumptions, settings)
        rewritten = Rewritten(_text(optimizer, body, settings), (), body.reliance, body.remarks + retreats)
        try:
            assemble = partial(_assemble, optimizer, rewritten, settings.max_registers)
            return rewritten._replace(directives=budget.directives(body.demand, assemble))
        except Overdrawn as reason:
            applied = {remark.name for remark in body.remarks if remark.applied} - settings.disabled
            given_up = next((names for names in _RETREATS if applied.intersection(names)), None)
            if given_up is None:
                raise
            settings = settings._replace(disabled=settings.disabled.union(given_up))
            retreats += [
                Remark(name, False, entry.item.start, str(reason)) for name in given_up if name in applied
            ]


def _assemble(
    optimizer: Optimizer, rewritten: Rewritten, max_registers: int | None, directives: tuple[str, ...] | None
) -> "Resources | None":
    if directives is None:
        return optimizer.judge.original(max_registers)
    definition = entry_text(optimizer.entry, rewritten._replace(directives=directives))
    return optimizer.judge.rewritten(definition, max_registers)


def _text(optimizer: Optimizer, body: Body, settings: Settings) -> str:
    if settings.guarded and body.reliance:
        return _guarded(optimizer.entry, body, optimizer.prefix)
    return _alone(optimizer.entry, body, any(item.kind == "section" for item in optimizer.module.items))


def entry_text(entry: Function, rewritten: Rewritten, kept: Sequence[int] | None = None) -> str:
    """The whole entry, with only the parameters at the positions `kept`."""
    text, (start, end) = entry.source.text, entry.parameter_list
    tuning = text[end : entry.item.body_start]
    replaced = {_REPLACES[directive[1:].split()[0]] for directive in rewritten.directives}
    for own in reversed(entry.directives):
        if own.name in replaced:
            tuning = tuning[: own.start - end] + tuning[own.end - end :].lstrip()
    if rewritten.directives:
        lines = "".join(f"{directive}\n" for directive in rewritten.directives)
        tuning += in_style_of(entry, lines if tuning.endswith("\n") else "\n" + lines)
    signature = text[entry.item.start : start] + _parameter_list(entry, kept)
    return in_style_of(entry, rewritten.constants) + signature + tuning + rewritten.body


def _parameter_list(entry: Function, kept: Sequence[int] | None) -> str:
    if kept is None or len(kept) == len(entry.parameters):
        return entry.source.text[slice(*entry.parameter_list)]
    listed = ",".join(f"\n\t{entry.parameters[position].declarator}" for position in kept)
    return in_style_of(entry, f"({listed}\n)")


def replacements(module: Module, name: str, definition: str) -> dict[Item, str]:
    """The new text of an entry, and of its prototypes, which must agree with it."""
    texts = {module.definitions[name]: definition}
    for item in module.items:
        if (item.kind, item.name, item.body_start) == ("entry", name, None):
            code = blank_comments(definition)
            start = code.rfind(";", 0, code.index(".entry")) + 1  # After any constants.
            signature, closing, _ = code[start:].lstrip().partition("{")[0].rpartition(")")
            if closing:
                texts[item] = signature + ");"
    return texts


def in_style_of(entry: Function, text: str) -> str:
    """New text with the line ends of the file."""
    source = entry.source.text
    first = source.find("\n")
    return text.replace("\n", "\r\n") if first > 0 and source[first - 1] == "\r" else text


def _original_body(entry: Function) -> str:
    return entry.source.text[entry.item.body_start : entry.item.end]


def _alone(entry: Function, body: Body, has_sections: bool) -> str:
    variables = [
        item for item in entry.body if isinstance(item, Variable) and item.space not in ("reg", "param")
    ]
    # Debug sections name the labels. Those before the first instruction stay there; the rest go last.
    first = next((item.start for item in entry.body if isinstance(item, Instruction)), 0)
    labels = [item for item in entry.body if isinstance(item, Label)] if has_sections else []
    lines = [
        "{",
        *[f"\t{variable}" for variable in variables],
        *[str(label) for label in labels if label.start < first],
        *body.lines,
        *[str(label) for label in labels if label.start >= first],
        "}",
    ]
    return in_style_of(entry, "\n".join(lines))


def _guarded(entry: Function, body: Body, prefix: str) -> str:
    """The original body keeps its text. It comes first, since it declares the variables of both."""
    label = f"${prefix}_specialized"
    guard = guard_lines(entry, body.reliance, prefix, label)
    last = entry.body[-1] if entry.body else None
    ends_itself = isinstance(last, Instruction) and last.opcode == "ret" and last.guard is None
    before = "\n".join(["{", f"\t// Launches that pass this test run {label}.", *guard])
    after = "\n".join([*["\tret;"] * (not ends_itself), f"{label}:", "\t{", *body.lines, "\t}", "}"])
    return in_style_of(entry, before) + _original_body(entry)[1:-1] + in_style_of(entry, after)


def _barely_rewritten(
    optimizer: Optimizer, assumptions: Assumptions, settings: Settings, refusal: Unsupported
) -> Rewritten:
    """For an entry that the passes cannot take. A baked one still loses its parameters."""
    entry = optimizer.entry
    reliance, constants, text = Reliance(), "", _original_body(entry)
    if not settings.guarded:
        constants, text = substitute_parameters(
            optimizer.module, entry, assumptions, reliance, optimizer.prefix
        )
    outcome = "only has its parameters filled in" if constants else "is left as it is"
    message = f"`{entry.name}` {outcome}: {refusal.reason}"
    found = warning("not-optimized", message, entry.source.span(refusal.offset))
    remark = Remark("all", False, refusal.offset, refusal.reason)
    return Rewritten(text, (), reliance, [remark], (found,), constants)
