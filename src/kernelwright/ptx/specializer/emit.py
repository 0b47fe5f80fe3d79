"""Writes blocks of operations as PTX."""

from typing import NamedTuple

from kernelwright.ptx.flow.liveness import Liveness, Use
from kernelwright.ptx.specializer.registers import RegisterFile
from kernelwright.ptx.ssa.graph import Block, Branch, Jump, Op
from kernelwright.ptx.ssa.values import negation


class Code(NamedTuple):
    lines: list[str]
    pressure: int  # The most 32-bit words that are live at once.


def emit(blocks: list[Block], prefix: str) -> Code:
    """A function's body. Every name in it starts with `%` or `$`, and `prefix`."""
    return _Emitter(blocks, prefix).run()


def _destination(block: Block) -> Block:
    """Where control first does something, passing through blocks that only jump."""
    for _ in range(16):  # A loop may be empty.
        if block.ops or block.joined or not isinstance(block.exit, Jump) or block.exit.arguments:
            break
        block = block.exit.target
    return block


class _Emitter:
    def __init__(self, blocks: list[Block], prefix: str) -> None:
        reached = {_destination(successor) for block in blocks for successor in block.successors()}
        self.blocks = [block for block in blocks if block in reached or block is blocks[0]]
        self.registers = RegisterFile(prefix, self.blocks)
        self.labels = {block: f"${prefix}_{number}" for number, block in enumerate(self.blocks)}
        self.named: set[Block] = set()
        self.lines: list[str] = []  # Those being written.
        self.uses: list[Use[str]] = []  # Of their registers.
        self.location = ""

    def run(self) -> Code:
        registers = self.registers
        for block in self.blocks:
            registers.names.update((atom, registers.new(atom.bits)) for atom in block.joined)
        # Exits are kept apart, since a later block may still add a sum to an earlier one.
        exits: dict[Block, tuple[list[str], list[Use[str]]]] = {}
        for block, following in zip(self.blocks, [*self.blocks[1:], None], strict=True):
            registers.block, registers.facts = block, block.facts
            self.lines, self.uses = registers.lines[block], registers.uses[block]
            self.lines += [f"\t.pragma {pragma};" for pragma in block.pragmas]
            for op in block.ops:
                self._op(op)
            self.lines, self.uses = exits[block] = [], []
            self._exit(block, following)
        lines = registers.declarations()
        for block in self.blocks:
            if block in self.named:
                lines.append(f"{self.labels[block]}:")
            lines += registers.lines[block] + exits[block][0]
        code = {block: registers.uses[block] + exits[block][1] for block in reversed(self.blocks)}
        liveness = Liveness(code, lambda block: map(_destination, block.successors()))
        return Code(lines, liveness.most_live(registers.sizes()))

    def _op(self, op: Op) -> None:
        registers = self.registers
        registers.facts = op.facts
        if op.step.location and op.step.location != self.location:
            self.location = op.step.location
            self.lines.append(f"\t.loc {self.location}")
        if not op.template:
            registers.names[op.results[0]] = registers.register(op.inputs[0], op.widths[0])
            return
        if op.access:
            base, displacement = registers.address(op.inputs[0], op.widths[0])
            sources = [base, *map(registers.register, op.inputs[1:], op.widths[1:])]
            inputs = [f"{base}+{displacement}", *sources[1:]] if displacement else sources
        else:
            spell = registers.operand if op.immediates else registers.register
            inputs = sources = list(map(spell, op.inputs, op.widths))
        results = []
        for atom in op.results:
            name = registers.names[atom] = registers.new(atom.bits)
            results.append(name)
        guard = ""
        if op.guard is not None:
            guard, sources = registers.guard(op.guard) + " ", sources + results
            for atom, name, value in zip(op.results, results, op.otherwise, strict=True):
                self._move(name, registers.operand(value, atom.bits), atom.bits)
        text = op.template.format(*results, *inputs)
        self.lines.append(f"\t{text}" if text[0] == "{" else f"\t{guard}{text};")
        self.uses.append((results, sources))

    def _move(self, target: str, source: str, bits: int) -> None:
        self.lines.append(f"\tmov.{'pred' if bits == 1 else f'b{bits}'} {target}, {source};")
        self.uses.append(((target,), (source,)))

    def _exit(self, block: Block, following: Block | None) -> None:
        if isinstance(block.exit, Branch):
            predicate, taken, skipped = block.exit
            taken, skipped = _destination(taken), _destination(skipped)
            if taken is following:
                predicate, taken, skipped = negation(predicate), skipped, taken
            self._branch(f"{self.registers.guard(predicate)} bra", taken, None)
            self._branch("bra.uni", skipped, following)
        elif block.exit:
            self._pass_arguments(block.exit)
            self._branch("bra.uni", _destination(block.exit.target), following)
        else:
            self.lines.append("\tret;")

    def _branch(self, opcode: str, target: Block, following: Block | None) -> None:
        if target is not following:
            self.named.add(target)
            self.lines.append(f"\t{opcode} {self.labels[target]};")

    def _pass_arguments(self, jump: Jump) -> None:
        """All at once: a source that is also a target is saved first."""
        registers = self.registers
        targets = {registers.names[atom] for atom in jump.target.joined}
        moves = []
        for atom, value in zip(jump.target.joined, jump.arguments, strict=True):
            target, source = registers.names[atom], registers.operand(value, atom.bits)
            if source == target:
                continue
            if source in targets:
                saved = registers.new(atom.bits)
                self._move(saved, source, atom.bits)
                source = saved
            moves.append((target, source, atom.bits))
        for move in moves:
            self._move(*move)
