"""`kernelwright trace record`."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from kernelwright.cli.session import Session, show_messages
from kernelwright.cli.trace.call_options import DEFAULT_RECORDING, add_function_patterns
from kernelwright.cli.trace.header_options import add_header_options, header_keywords

_KEYWORDS = ("api", "header", "library", "resolver", "overrides", "only", "exclude")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "command", nargs="*", metavar="COMMAND", help="the program and its arguments, after --"
    )
    parser.add_argument("--header", metavar="FILE", help="the header of any other library")
    for name, value, text in (
        ("--api", "NAME", "a ready description: cblas, cublas, cublaslt, cuda, cudart, hip, nccl or opencl"),
        ("--library", "FILE", "the shared library, as a path, a file name or a pattern of names"),
        ("--resolver", "FUNCTION", "a function that gives out the addresses of others"),
        ("--overrides", "FILE", "a TOML file that says which pointers to read, and what success is"),
    ):
        parser.add_argument(name, action="append", default=[], metavar=value, help=f"{text}; may be repeated")
    add_function_patterns(parser)
    text = "stop recording at this size, such as 500M; the program goes on (default: 16G)"
    parser.add_argument("--max-size", type=_size, metavar="BYTES", help=text)
    text = f"write the recording here (default: {DEFAULT_RECORDING})"
    parser.add_argument("-o", "--output", default=DEFAULT_RECORDING, metavar="TRACE", help=text)
    add_header_options(parser)


def _size(text: str) -> int:
    number = text.upper().rstrip("KMGT")
    unit = text.upper().removeprefix(number)
    if not number.isdecimal() or len(unit) > 1 or not int(number):
        raise ArgumentTypeError(f"`{text}` is not a size such as 4096, 500M or 2G")
    return int(number) << 10 * ("", "K", "M", "G", "T").index(unit)


def run(options: Namespace, session: Session) -> None:
    from kernelwright.trace.tracer.launch import DEFAULT_MAX_SIZE, prepare_recording

    launch = prepare_recording(
        options.command,
        options.output,
        max_size=options.max_size or DEFAULT_MAX_SIZE,
        environment=_first_environment() if session.own_process else None,
        **{name: getattr(options, name) for name in _KEYWORDS},
        **header_keywords(options),
    )
    show_messages(launch.warnings, options.color)  # Now, since this process may become the program.
    if session.own_process:
        launch.replace_process()
    status = launch.run().status
    session.status = status if status >= 0 else 128 - status


def _first_environment() -> dict[str, str] | None:
    """As this process was given it: in the C locale, Python adds LC_CTYPE."""
    try:
        with open("/proc/self/environ", "rb") as file:
            pairs = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    except OSError:
        return None
    return {name: value for name, equals, value in pairs if name and equals}
