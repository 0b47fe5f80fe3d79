"""Say why a kernel or dtype is missing, and which line to change."""

import sys
from argparse import ArgumentParser, Namespace

from kernelwright.cli.options import add_format, positive_integer
from kernelwright.cli.scan.tree_options import add_root, add_tree_options, tree_options
from kernelwright.cli.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    add_root(parser)
    text = "a kernel's name, or a pasted error message; - reads the message from standard input"
    parser.add_argument("kernel", metavar="KERNEL|ERROR", help=text)
    parser.add_argument("dtype", metavar="DTYPE", nargs="?", help="the dtype that is missed")
    parser.add_argument(
        "--backend", metavar="NAME", help="answer for this backend (default: each that has it)"
    )
    parser.add_argument("--opset", type=positive_integer, metavar="N", help="the opset of an ONNX model")
    add_tree_options(parser)
    add_format(parser, "text", "json")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.inputs import STANDARD_INPUT, read_source
    from kernelwright.core.terminal import use_color
    from kernelwright.scan import explain_kernel, read_question

    text = (
        read_source(STANDARD_INPUT, strict=False).text if options.kernel == STANDARD_INPUT else options.kernel
    )
    question = read_question(text)
    question = question._replace(
        dtype=options.dtype or question.dtype, backend=options.backend or question.backend
    )
    if options.opset:
        question = question._replace(opset=options.opset, is_model_opset=True)
    answer = explain_kernel(
        options.root, question, signatures=options.format == "json", **tree_options(options)
    )
    session.report(answer.inventory.diagnostics)
    session.write(
        answer.json() if options.format == "json" else answer.text(color=use_color(sys.stdout, options.color))
    )
