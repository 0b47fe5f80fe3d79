"""The options that `ptx run` and `ptx verify` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from kernelwright.cli.options import add_format, add_output, comma_list, positive_integer
from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.inputs import read_bytes
from kernelwright.core.source import Span

_MAX_ARRAY_FILE_BYTES = 1 << 30


def add_launch_options(parser: ArgumentParser, baked: str) -> None:
    """`baked` names the kernel that may have lost parameters."""
    parser.add_argument(
        "--launch", required=True, metavar="JSON", help="the grid, block, buffers and arguments"
    )
    parser.add_argument("--manifest", metavar="JSON", help=f"the manifest of {baked}, if it is baked")
    text = f"the positions of the parameters that {baked} still takes, if it has no manifest"
    parser.add_argument("--params", type=_positions, metavar="N,...", help=text)
    text = "fill a buffer from a NumPy file"
    parser.add_argument(
        "--data", action="append", type=_named_file, default=[], metavar="BUFFER=NPY", help=text
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the random data (default: 0)")
    text = "give up on a kernel after this many steps (default: 1000000)"
    parser.add_argument("--max-steps", type=positive_integer, metavar="N", help=text)
    add_format(parser, "table", "json")
    add_output(parser, "the report")


def launch_keywords(options: Namespace) -> dict[str, Any]:
    keywords = {name: getattr(options, name) for name in ("manifest", "params", "seed", "max_steps")}
    keywords["data"] = {name: _read_array(path) for name, path in options.data}
    return {name: value for name, value in keywords.items() if value is not None}


def _read_array(path: str) -> Any:
    import io

    from numpy.lib.format import read_array

    data = read_bytes(path, limit=_MAX_ARRAY_FILE_BYTES)
    try:
        return read_array(io.BytesIO(data), allow_pickle=False)
    except Exception as failure:  # NumPy reads the header with Python's own parser, which raises many kinds.
        message = f"`{path}` is not an array in NumPy's `.npy` format: {failure}"
        raise InputError(error("unreadable-file", message, Span(path, line=0))) from None


def _positions(text: str) -> list[int]:
    if not all(word.isdecimal() for word in comma_list(text)):
        raise ArgumentTypeError(f"`{text}` is not a list of positions, such as `1,6,11`")
    return [int(word) for word in comma_list(text)]


def _named_file(text: str) -> tuple[str, str]:
    name, separator, path = text.partition("=")
    if not separator or not path:
        raise ArgumentTypeError(f"`{text}` is not BUFFER=FILE")
    return name, path
