"""What an entry's parameters are for, which their declared types do not say."""

from __future__ import annotations

from kernelwright.ptx.flow.opcodes import PURE
from kernelwright.ptx.flow.program import Node, Step
from kernelwright.ptx.syntax import Function


def parameter_roles(entry: Function, nodes: list[Node]) -> tuple[frozenset[int], frozenset[int]]:
    """The positions of the pointers and of the floats: those that are loaded and at once used as such."""
    pointers = {at for at, parameter in enumerate(entry.parameters) if ".ptr" in parameter.qualifiers}
    floats: set[int] = set()
    loaded: dict[int, Step] = {}  # By register.
    registers = loaded.keys()
    for node in nodes:
        for step in node.steps:
            if not registers.isdisjoint(step.sources):
                first = loaded.get(step.sources[0])
                if step.action in ("cvta.to.global", "access") and first and first.bits == 64:
                    pointers.add(first.detail[0])
                elif step.effect == PURE:
                    loads = [loaded[source] for source in step.sources if source in loaded]
                    mnemonic = step.template.partition(" ")[0]
                    floats.update(load.detail[0] for load in loads if mnemonic.endswith(f".f{load.bits}"))
            for target in step.targets:
                loaded.pop(target, None)
            if step.action == "parameter" and step.bits == entry.parameters[step.detail[0]].size * 8:
                loaded[step.targets[0]] = step
    return frozenset(pointers), frozenset(floats)
