"""`ptx run`: a kernel and a launch in, the buffers out."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from kernelwright.core.diagnostics import Diagnostic, InputError, UsageError, error
from kernelwright.core.documents import locate, parse_json, require_version
from kernelwright.core.inputs import StrPath, read_source
from kernelwright.core.source import Source
from kernelwright.ptx.interpreter.data import initial_contents, storage_dtype
from kernelwright.ptx.interpreter.machine import Machine
from kernelwright.ptx.interpreter.scheduler import Scheduler
from kernelwright.ptx.interpreter.values import Array
from kernelwright.ptx.interpreter.wave import Wave
from kernelwright.ptx.launch import Launch, check_launch, grid_in_blocks
from kernelwright.ptx.launch_file import as_launch
from kernelwright.ptx.specializer.manifest import FORMAT_VERSION as MANIFEST_VERSION
from kernelwright.ptx.syntax import Module, read_module

DEFAULT_MAX_STEPS = 1_000_000
MAX_THREADS = 1 << 28

LaunchLike = StrPath | Launch | Mapping[str, Any]
ManifestLike = StrPath | Mapping[str, Any]


class Outcome(NamedTuple):
    launch: Launch
    buffers: dict[str, Array]  # Afterwards. A bfloat16 buffer holds its bits, as uint16.
    written: dict[str, int]  # How many bytes of each buffer the kernel stored to.
    threads: int
    instructions: int  # Executed, summed over threads.
    requests: int  # Global loads, stores and atomics, summed over threads. A vector counts once.
    warnings: tuple[Diagnostic, ...]


def run(
    input: StrPath | Module,
    launch: LaunchLike,
    *,
    manifest: ManifestLike | None = None,
    params: Sequence[int] | None = None,
    data: Mapping[str, Any] | None = None,
    seed: int = 0,
    max_steps: int = DEFAULT_MAX_STEPS,
) -> Outcome:
    """Run a launch in the interpreter. A fault of the kernel raises InputError, with thread and line.

    `data` gives arrays for some buffers; the others are filled as the launch says, from `seed`.
    For a kernel that has lost parameters, give its `manifest`, or the positions of those left in `params`.
    """
    launch = narrowed(as_launch(launch), manifest, params)
    return outcome_of(execute(as_module(input), launch, initial_contents(launch, seed, data), max_steps))


def as_module(input: StrPath | Module) -> Module:
    return input if isinstance(input, Module) else read_module(input)


def narrowed(launch: Launch, manifest: ManifestLike | None, params: Sequence[int] | None) -> Launch:
    """The launch with only the arguments that a baked kernel still takes."""
    count = len(launch.arguments)
    if manifest is not None and params is not None:
        raise UsageError("a manifest lists the parameters itself; give it or them, not both")
    if params is not None and not all(0 <= position < count for position in params):
        raise UsageError(f"the launch has {count} arguments, so their positions are from 0 to {count - 1}")
    if manifest is None:
        return launch if params is None else launch.keeping(params)
    source = Source("<manifest>", "") if isinstance(manifest, Mapping) else read_source(manifest)
    document = manifest if isinstance(manifest, Mapping) else parse_json(source)
    document = document if isinstance(document, Mapping) else {}
    require_version(source, document, MANIFEST_VERSION)
    entry, kept = document.get("entry"), document.get("params")
    if not isinstance(entry, str) or launch.entry not in (None, entry):
        message = f"the manifest is one of `{entry}`, but the launch is one of `{launch.entry}`"
        raise InputError(error("launch-mismatch", message, locate(source, "entry")))
    if not isinstance(kept, list) or not all(type(at) is int and 0 <= at < count for at in kept):
        message = f"`params` does not list positions among the launch's {count} arguments"
        raise InputError(error("launch-mismatch", message, locate(source, "params")))
    return launch.keeping(kept)._replace(entry=entry)


def execute(
    module: Module,
    launch: Launch,
    contents: Mapping[str, Array],
    max_steps: int,
    watched: tuple[str, int] | None = None,
    block_by_block: bool = False,
) -> Scheduler:
    """Run to the end. Each instruction that stores to the `watched` byte of a buffer leaves a warning."""
    entry = module.entry(launch.entry)
    check_launch(launch, entry)
    if module.address_size != 64:
        message = "the interpreter runs only modules with `.address_size 64`"
        raise InputError(error("unsupported-instruction", message, module.source.span(module.items[0].start)))
    grid = grid_in_blocks(entry, launch.grid)
    if prod(grid) * prod(launch.block) > MAX_THREADS:
        message = f"the interpreter runs at most {MAX_THREADS:,} threads"
        raise InputError(error("limit-exceeded", message, launch.span("grid")))
    machine = Machine(
        module, launch._replace(entry=entry.name), Wave(launch._replace(grid=grid), block_by_block)
    )
    machine.set_buffers(contents)
    if watched:
        machine.buffers[watched[0]].watch = watched[1], machine.remarks
    scheduler = Scheduler(machine, entry, max_steps)
    with np.errstate(all="ignore"):
        scheduler.run()
    return scheduler


def outcome_of(finished: Scheduler) -> Outcome:
    machine, launch = finished.machine, finished.machine.launch
    buffers, written = {}, {}
    for name, region in machine.buffers.items():
        buffer = launch.buffers[name]
        buffers[name] = machine.memory.contents(region).view(storage_dtype(buffer)).reshape(buffer.shape)
        written[name] = int(np.count_nonzero(region.marks.get("written", ())))
    threads, warnings = prod(machine.wave.launch.grid) * prod(launch.block), tuple(finished.warnings.values())
    return Outcome(launch, buffers, written, threads, finished.executed, machine.memory.requests, warnings)
