"""The options of the verbs that write or read a recording."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from kernelwright.cli.options import comma_list

DEFAULT_RECORDING = "calls.trace"

_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_FILTERS = ("only", "exclude", "threads", "since", "until", "min_duration", "failed")


def add_function_patterns(parser: ArgumentParser) -> None:
    for name, text in (("--only", "keep only"), ("--exclude", "leave out")):
        text += " the functions that match, as in 'cuMem*'"
        parser.add_argument(
            name, action="extend", type=comma_list, default=[], metavar="PATTERN,...", help=text
        )


def add_reading_options(parser: ArgumentParser) -> None:
    text = f"the recording (default: {DEFAULT_RECORDING})"
    parser.add_argument("recording", nargs="?", default=DEFAULT_RECORDING, metavar="TRACE", help=text)
    parser.add_argument("-o", "--output", metavar="FILE", help="write here (default: standard output)")
    parser.add_argument("--salvage", action="store_true", help="read what is whole of a damaged recording")
    add_function_patterns(parser)
    text = "keep only this thread's calls; may be repeated"
    parser.add_argument(
        "--thread", dest="threads", action="append", type=int, default=[], metavar="TID", help=text
    )
    for name, text in (
        ("--since", "keep only calls that were running at or after this time, such as 1.5s or 20ms"),
        ("--until", "keep only calls that began before this time"),
        ("--min-duration", "keep only calls that took at least this long, or never returned"),
    ):
        parser.add_argument(name, type=_nanoseconds, metavar="TIME", help=text)
    parser.add_argument("--failed", action="store_true", help="keep only calls that failed or never returned")


def reading_keywords(options: Namespace, *, own_process: bool) -> dict[str, Any]:
    """The keyword arguments of `open_recording`. Call this before NumPy is imported."""
    if own_process:
        # No linear algebra is done, and an idle thread for each core costs more than a small job.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return {name: getattr(options, name) for name in ("salvage", *_FILTERS)}


def _nanoseconds(text: str) -> int:
    number = text.rstrip("nums")
    whole, _, fraction = number.partition(".")
    unit = _UNITS.get(text.removeprefix(number) or ("s" if number == "0" else ""))
    if unit is None or not (whole + fraction).isdecimal() or len(whole) > 18:
        raise ArgumentTypeError(f"`{text}` is not a time such as 2s, 1.5ms, 40us or 100ns")
    return min(int(whole + fraction) * unit // int(10 ** len(fraction)), 1 << 62)
