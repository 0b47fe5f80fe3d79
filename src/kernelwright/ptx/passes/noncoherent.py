"""Marks as `.nc` the loads of buffers that nothing writes while the kernel runs."""

from __future__ import annotations

from kernelwright.ptx.flow.opcodes import LOAD
from kernelwright.ptx.passes.aliasing import Memory
from kernelwright.ptx.ssa.builder import Builder, Remark
from kernelwright.ptx.ssa.graph import Block, all_ops

NAME = "nc"


def mark_noncoherent(blocks: list[Block], memory: Memory, builder: Builder) -> None:
    for op in all_ops(blocks):
        access = op.access
        if op.effect != LOAD or not access or access.space != "global" or "nc" in access.qualifiers:
            continue
        if access.qualifiers != ("global",) or not access.mergeable:
            refusal = "the load has a cache policy of its own"
        elif (writer := memory.writer_of(op)) is None:
            op.access = access._replace(qualifiers=("global", "nc"))
            op.template = op.template.replace(".global", ".global.nc", 1)
            builder.remarks.append(Remark(NAME, True, op.step.offset, "nothing writes its buffer"))
            continue
        elif writer is memory.fence:
            refusal = "a fence, a call or an unknown instruction may let other writes be seen"
        else:
            refusal = "the kernel may write the same buffer"
        builder.remarks.append(Remark(NAME, False, op.step.offset, refusal))
