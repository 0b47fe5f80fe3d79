"""Builds the control-flow graph of an entry, with small callees inlined."""

from __future__ import annotations

from collections import Counter

from kernelwright.ptx.flow.calls import KeptCall, Slots, move_parameter
from kernelwright.ptx.flow.cfg import structure
from kernelwright.ptx.flow.decode import Decoder, can_read_early, refuse_if_not_rebuilt
from kernelwright.ptx.flow.integers import decode_integer
from kernelwright.ptx.flow.parameters import parameter_roles
from kernelwright.ptx.flow.program import Node, Program, Step, Unsupported
from kernelwright.ptx.flow.registers import Registers
from kernelwright.ptx.flow.rounding import fix_rounding
from kernelwright.ptx.passes.inline import inlinable, means_the_same
from kernelwright.ptx.syntax import (
    TYPE_BITS,
    Address,
    Brace,
    Directive,
    Function,
    Group,
    Instruction,
    Label,
    Module,
    Register,
    Symbol,
    Variable,
    Vector,
)

MAX_STATEMENTS = 100_000
_COSTLY_ACTIONS = frozenset(("keep", "access", "unknown", "recall", "commit", "div", "rem"))


def lower(module: Module, entry: Function, inline: bool) -> Program:
    """Raises `Unsupported` if the entry cannot be rebuilt."""
    if module.address_size != 64:
        raise Unsupported("addresses are not 64 bits wide", entry.item.start)
    if "debug" in module.targets:
        raise Unsupported("the module is compiled for a debugger", entry.item.start)
    if len(entry.body) > MAX_STATEMENTS:
        raise Unsupported(f"the entry has more than {MAX_STATEMENTS:,} statements", entry.item.start)
    graph = _Graph(module, inline)
    try:
        _Frame(graph, entry, (entry.name,), {}, None).run()
    except Unsupported:
        if not graph.inlined:
            raise
        return lower(module, entry, inline=False)
    registers = graph.registers
    for node in graph.nodes:
        if registers.pinned:
            node.steps = _with_pinned_registers(node, registers)
        if len(node.steps) <= 12 and len(node.successors) != 1:
            node.only_tests = _COSTLY_ACTIONS.isdisjoint([step.action for step in node.steps])
    size = sum(len(node.steps) + 1 for node in graph.nodes)
    pointers, floats = parameter_roles(entry, graph.nodes)
    body, liveness = structure(graph.nodes[0])
    calls = Counter(name for _, name in graph.inlined)
    fix_rounding(graph.nodes, body, registers.literals, calls, may_hide=module.version >= (4, 1))
    return Program(
        body,
        registers.widths,
        registers.literals,
        registers.pinned,
        pointers,
        floats,
        tuple(graph.inlined),
        frozenset(graph.callees),
        size,
        liveness.most_live(registers.sizes()),
    )


class _Graph:
    def __init__(self, module: Module, inline: bool) -> None:
        self.module = module
        self.inline = inline
        self.registers = Registers()
        self.nodes: list[Node] = []
        self.inlined: list[tuple[int, str]] = []
        self.callees: set[str] = set()
        self.current = self.start(Node(0))

    def start(self, node: Node) -> Node:
        node.number = len(self.nodes)
        self.nodes.append(node)
        self.current = node
        return node


class _Frame:
    """Lowers the entry, or one inlined call. `after` is where `ret` goes; None ends the thread."""

    def __init__(
        self,
        graph: _Graph,
        function: Function,
        callers: tuple[str, ...],
        slots: dict[str, Slots],
        after: Node | None,
    ) -> None:
        self.graph = graph
        self.function = function
        self.callers = callers
        self.slots = slots
        self.after = after
        self.labels = {item.name: Node(item.start) for item in function.body if isinstance(item, Label)}
        parameters = () if after else function.parameters
        self.positions = {parameter.name: position for position, parameter in enumerate(parameters)}
        self.variables = {parameter.name: parameter for parameter in parameters}
        self.decoder = Decoder(graph.registers, self._variable)
        self.decoder.steps = graph.current.steps

    def run(self) -> None:
        statements = self.function.body
        targets = {
            str(item.operands[0])
            for item in statements
            if isinstance(item, Instruction) and item.opcode == "bra" and item.operands
        }
        depth = 0
        for statement in statements:
            self.decoder.offset = statement.start
            if isinstance(statement, Instruction):
                self._instruction(statement)
            elif isinstance(statement, Label):
                if statement.name in targets:
                    self.graph.current.successors = (self.labels[statement.name],)
                    self._start(self.labels[statement.name])
            elif isinstance(statement, Brace):
                depth += 1 if statement.opens else -1
            elif isinstance(statement, Variable):
                self._declare(statement, depth)
            elif isinstance(statement, Directive):
                self._directive(statement)
            else:
                raise Unsupported("the entry branches or calls indirectly", statement.start)
        self.graph.current.successors = (self.after,) if self.after else ()

    def _start(self, node: Node) -> None:
        self.decoder.steps = self.graph.start(node).steps

    def _declare(self, variable: Variable, depth: int) -> None:
        if variable.space == "param":
            self.slots[variable.name] = Slots(variable)
        elif variable.space != "reg":
            if depth:
                raise Unsupported(f"`{variable.name}` is declared in a nested scope", variable.start)
            self.variables[variable.name] = variable

    def _directive(self, directive: Directive) -> None:
        if directive.name == "loc":
            self.decoder.location = " ".join(directive.arguments.partition(",")[0].split())
        elif directive.name == "pragma" and directive.arguments == '"nounroll"':
            self.graph.current.pragmas = (directive.arguments,)
        elif directive.name != "pragma" or not directive.arguments.startswith('"used_bytes_mask'):
            raise Unsupported(f"the entry has `{directive}`", directive.start)

    def _variable(self, name: str) -> Variable | None:
        if name in self.slots or name in self.labels:
            raise Unsupported(f"the address of `{name}` is taken", self.decoder.offset)
        self._require_same_meaning(name)
        return self.variables.get(name) or self.graph.module.variables.get(name)

    def _require_same_meaning(self, name: str) -> None:
        if self.after and not means_the_same(self.graph.module, self.callers[0], name):
            raise Unsupported(f"`{name}` is not the same in the entry as in a callee", self.decoder.offset)

    def _instruction(self, instruction: Instruction) -> None:
        opcode, decoder = instruction.opcode, self.decoder
        if opcode in ("bra", "ret", "exit"):
            self._branch(instruction)
        elif opcode == "call":
            self._call(instruction)
        elif opcode in ("ld", "st") and instruction.space == "param" and self._parameter(instruction):
            pass
        elif not decode_integer(decoder, instruction) and not decoder.keep(instruction):
            refuse_if_not_rebuilt(instruction)
            if self.after:
                raise Unsupported("a callee has an unknown instruction", instruction.start)
            decoder.unknown(instruction)

    def _branch(self, instruction: Instruction) -> None:
        target = self.after if instruction.opcode == "ret" else None
        if instruction.opcode == "bra":
            target = self.labels.get(str(instruction.operands[0])) if instruction.operands else None
            if target is None:
                raise Unsupported("the branch names no label of this function", instruction.start)
        node, following = self.graph.current, Node(instruction.end)
        if instruction.guard is None:
            node.successors = (target,) if target else ()
        else:
            node.condition = self.decoder.source(instruction.guard, "pred")
            node.successors = (target or self.graph.start(Node(instruction.start)), following)
            self.decoder.add(Step("branch", instruction.start, (), (node.condition,)))
        self._start(following)

    def _parameter(self, instruction: Instruction) -> bool:
        """Lower an access that names a parameter, and say whether it did."""
        is_load, kind = instruction.opcode == "ld", instruction.modifiers[-1]
        if len(instruction.operands) != 2 or TYPE_BITS.get(kind, 0) < 8:
            return False
        data, address = instruction.operands[:: 1 if is_load else -1]
        if not isinstance(address, Address) or not isinstance(address.base, Symbol):
            return False
        if address.base.name in self.slots:
            move_parameter(self.decoder, instruction, self.slots[address.base.name], address)
            return True
        if not is_load or address.base.name not in self.positions:
            return False
        bits, position = TYPE_BITS[kind], self.positions[address.base.name]
        size = instruction.lanes * bits // 8
        if not can_read_early(self.function.parameters[position], address.offset, size):
            return False
        for lane, item in enumerate(data.items if isinstance(data, Vector) else (data,)):
            if isinstance(item, Register):
                place = position, address.offset + lane * bits // 8
                step = Step("parameter", instruction.start, (self.decoder.numbers[item],), (), bits, place)
                self.decoder.add(step, instruction.guard).signed = kind[0] == "s"
        return True

    def _call(self, instruction: Instruction) -> None:
        operands = list(instruction.operands)
        returned = operands.pop(0) if operands and isinstance(operands[0], Group) else Group(())
        name, given = (*operands, Group(()), Group(()))[:2]
        if instruction.guard or not isinstance(name, Symbol) or not isinstance(given, Group) or operands[2:]:
            raise Unsupported("a call is indirect or has a guard", instruction.start)
        assert isinstance(returned, Group)
        if not all(str(item) in self.slots for item in (*returned.items, *given.items)):
            raise Unsupported("a call passes registers", instruction.start)
        results, arguments = ([self.slots[str(item)] for item in group.items] for group in (returned, given))
        graph = self.graph
        callee = (
            inlinable(graph.module, name.name, self.callers, len(graph.inlined)) if graph.inline else None
        )
        if not callee or (len(callee.results), len(callee.parameters)) != (len(results), len(arguments)):
            self._require_same_meaning(name.name)
            graph.callees.add(name.name)
            KeptCall(self.decoder, name, results, arguments)
            return
        graph.inlined.append((instruction.start, callee.name))
        slots = {variable.name: given for variable, given in zip(callee.results, results, strict=True)}
        for variable, argument in zip(callee.parameters, arguments, strict=True):
            slots[variable.name] = self._copied(argument, callee.name)
        after = Node(instruction.end)
        after.follows_call = True
        _Frame(graph, callee, (*self.callers, callee.name), slots, after).run()
        self._start(after)

    def _copied(self, argument: Slots, callee: str) -> Slots:
        """Arguments are passed by value, and a callee may write to its own."""
        copy = Slots(argument.variable)
        for start, (register, bits) in argument.parts.items():
            copied = self.decoder.temporary("argument", max(bits, 16), register, detail=callee)
            copy.parts[start] = copied, bits
        return copy


def _with_pinned_registers(node: Node, registers: Registers) -> list[Step]:
    """Keep the real registers up to date, for the unknown instructions that name them."""
    steps = []
    for step in node.steps:
        if step.action == "unknown":
            steps.append(step)
            continue
        read = step.sources if step.guard is None else (*step.sources, *step.targets, step.guard)
        steps += [Step("recall", step.offset, (r,), (r,)) for r in read if r in registers.pinned]
        steps.append(step)
        steps += [Step("commit", step.offset, (), (r,)) for r in step.targets if r in registers.pinned]
    return steps
