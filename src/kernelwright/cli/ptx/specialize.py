"""`kernelwright ptx specialize`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any

from kernelwright.cli.options import add_output, comma_list, positive_integer
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import UsageError

if TYPE_CHECKING:
    from kernelwright.ptx import Specialization


def add_arguments(parser: ArgumentParser) -> None:
    def repeated(name: str, metavar: str, text: str, action: str = "append", **more: Any) -> None:
        parser.add_argument(name, action=action, default=[], metavar=metavar, help=text, **more)

    parser.add_argument("input", nargs="+", metavar="IN", help="a PTX module")
    repeated("--launch", "JSON", "a launch to specialise for; give several for several kernels")
    parser.add_argument("--entry", metavar="NAME", help="the kernel, if the module has several")
    repeated(
        "--set", "PARAM=VALUE", "a scalar, by name or position; a field is PARAM+OFFSET:TYPE", type=_setting
    )
    parser.add_argument("--grid", type=_sizes, metavar="X[,Y[,Z]]", help="the number of blocks")
    parser.add_argument("--block", type=_sizes, metavar="X[,Y[,Z]]", help="the threads in a block")
    repeated("--align", "[PARAM=]BYTES", "the alignment of one pointer, or of all", type=_alignment)
    parser.add_argument("--no-overlap", action="store_true", help="the pointers are to different buffers")
    repeated("--runtime", "PARAM", "assume nothing of this parameter, or of `grid` or `block`")
    parser.add_argument(
        "--bake", action="store_true", help="drop the test of the launch, and folded parameters"
    )
    parser.add_argument(
        "--manifest", metavar="JSON", help="write the remaining parameters and assumptions here"
    )
    parser.add_argument("--explain", action="store_true", help="list each rewrite and each refusal")
    parser.add_argument("--verify", action="store_true", help="first run both kernels in the interpreter")
    repeated("--disable", "PASS,...", "leave out these passes", action="extend", type=comma_list)
    parser.add_argument(
        "--unroll-budget", type=int, metavar="N", help="the instructions that a loop may grow to"
    )
    parser.add_argument(
        "--max-registers", type=positive_integer, metavar="N", help="as ptxas's -maxrregcount"
    )
    parser.add_argument(
        "--output-dir", metavar="DIR", help="write a module and a manifest here for each kernel"
    )
    add_output(parser, "the PTX")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.ptx.specializer.assumptions import DEFAULT_UNROLL_BUDGET
    from kernelwright.ptx.specializer.specialization import specialize
    from kernelwright.ptx.syntax import read_module

    jobs = _jobs(options)
    modules = {path: read_module(path) for path in dict.fromkeys(options.input)}
    results = []
    for path, launch in jobs:
        result = specialize(
            modules[path],
            launch,
            entry=options.entry,
            values=dict(options.set),
            grid=options.grid,
            block=options.block,
            align=dict(options.align),
            no_overlap=options.no_overlap,
            runtime=options.runtime,
            bake=options.bake,
            disable=options.disable,
            unroll_budget=DEFAULT_UNROLL_BUDGET if options.unroll_budget is None else options.unroll_budget,
            max_registers=options.max_registers,
            verify=options.verify,
        )
        session.report(result.warnings)
        if options.explain and result.decisions:
            session.say("\n".join(map(str, result.decisions)))
        results.append(result)
    if options.output_dir:
        for name, result in zip(_output_names(jobs), results, strict=True):
            session.outputs.write(os.path.join(options.output_dir, f"{name}.ptx"), result.text)
            session.outputs.write(
                os.path.join(options.output_dir, f"{name}.manifest.json"), _manifest(result)
            )
    else:
        _write_module(options, session, results)
    kind = "baked" if options.bake else "specialised"
    session.summary = f"{len(results)} {kind} kernel{'s' * (len(results) > 1)}{', verified' * options.verify}"


def _jobs(options: Namespace) -> list[tuple[str, str | None]]:
    inputs, launches = options.input, options.launch or [None]
    if len(inputs) != len(launches) and min(len(inputs), len(launches)) > 1:
        raise UsageError(f"{len(inputs)} modules take one launch for all or one each, not {len(launches)}")
    if options.output_dir and (options.output or options.manifest):
        raise UsageError("`--output-dir` names the outputs itself; leave out `-o` and `--manifest`")
    if not options.output_dir and (len(inputs) > 1 or (len(launches) > 1 and options.manifest)):
        raise UsageError("several modules, or several manifests, need `--output-dir`")
    count = max(len(inputs), len(launches))
    return [(inputs[job % len(inputs)], launches[job % len(launches)]) for job in range(count)]


def _write_module(options: Namespace, session: Session, results: list[Specialization]) -> None:
    from kernelwright.ptx.specializer.specialization import combined_text

    if len({result.entry for result in results}) < len(results):
        raise UsageError("several launches of one entry need `--output-dir`")
    session.write(combined_text(results))
    if options.manifest:
        session.outputs.write(options.manifest, _manifest(results[0]))


def _manifest(result: Specialization) -> str:
    import json

    members = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in result.manifest.items())
    return f"{{\n{members}\n}}\n"


def _output_names(jobs: list[tuple[str, str | None]]) -> list[str]:
    """Each job is named after its module, or else its launch, with folders if names alone are alike."""
    for column in zip(*jobs, strict=True):
        paths = [os.path.abspath(path) for path in column if path]
        if len(set(paths)) == len(jobs):
            stems = [os.path.splitext(path)[0] for path in paths]
            root = os.path.commonpath([os.path.dirname(stem) for stem in stems])
            nested = [os.path.relpath(stem, root).replace(os.sep, ".") for stem in stems]
            for names in ([os.path.basename(stem) for stem in stems], nested):
                if len(set(names)) == len(jobs):
                    return names
    raise UsageError("two kernels would get one name in `--output-dir`")


def _setting(text: str) -> tuple[str, int | float]:
    from kernelwright.ptx.specializer.promises import Hexadecimal

    name, _, value = text.partition("=")
    try:
        if value.lower().startswith("0x"):
            return name, Hexadecimal(value, 16)
        # An integer has no negative zero.
        return name, -0.0 if value == "-0" else int(value, 0)
    except ValueError:
        try:
            return name, float(value)
        except ValueError:
            raise ArgumentTypeError(f"`{text}` is not PARAM=NUMBER") from None


def _alignment(text: str) -> tuple[str, int]:
    name, _, multiple = text.rpartition("=")
    return name or "*", positive_integer(multiple)


def _sizes(text: str) -> list[int]:
    return [positive_integer(size) for size in comma_list(text)]
