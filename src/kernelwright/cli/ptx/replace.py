"""`kernelwright ptx replace`."""

from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_build_options
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import warning

_FLAGS = ("nc", "dynamic_shape")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="PTX from MLIR, which takes memref descriptors")
    parser.add_argument(
        "shapes", metavar="SHAPES", help="JSON: `[offset, sizes..., strides...]` for each memref"
    )
    parser.add_argument("output", metavar="OUT", help="write the PTX here, if it changed; it may be IN")
    parser.add_argument("nc", nargs="?", help="the word `nc` promises that tensors do not overlap")
    parser.add_argument("dynamic_shape", nargs="?", help="the word `dynamic_shape` keeps the signature")
    parser.add_argument("--entry", metavar="NAME", help="the kernel, if the module has several")
    parser.add_argument("--explain", action="store_true", help="list each rewrite and each refusal")
    add_build_options(parser)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.ptx import replace

    for flag, other in (_FLAGS, _FLAGS[::-1]):
        if getattr(options, flag) == other:
            misplaced = warning(
                "misplaced-flag", f"`{other}` stands in the place of `{flag}`, so has no effect", None
            )
            session.report([misplaced.with_help("the flags are positional, as in `none dynamic_shape`")])
    nc, dynamic_shape = (getattr(options, flag) == flag for flag in _FLAGS)
    result = replace(options.input, options.shapes, nc=nc, dynamic_shape=dynamic_shape, entry=options.entry)
    session.report(result.warnings)
    if options.explain and result.decisions:
        session.say("\n".join(map(str, result.decisions)))
    session.outputs.write(options.output, result.text, in_place=True)
    session.summary = "a copy" if result.params is None else f"a kernel of {len(result.params)} parameters"
