"""A seeded mutation fuzzer. A parser may refuse its input, but never crash, hang or run out of memory."""

import argparse
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError

REPOSITORY = Path(__file__).resolve().parent.parent
MEMORY_CAP = 2 << 30
SECONDS_PER_INPUT = 5

_AWKWARD = [
    *(bytes([byte]) for byte in b"\0\t\r\n \"'#()*,-./:;<>@[\\]{}\xff"),
    *b"0 -1 0x 1e999 4294967296 18446744073709551616 /* */ // \xef\xbb\xbf \xc3\xa9 \xc2\xb2".split(),
    b"9" * 5000,
]


class Target(NamedTuple):
    """`run` reads one input. It asserts what it can of the result, so that a misread is a find too."""

    run: Callable[[bytes], object]
    seeds: Sequence[bytes]


class HangError(BaseException):
    """Not an `Exception`, so that the code under test cannot catch it."""


def mutate(data: bytes, seeds: Sequence[bytes], rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(data))
        end = min(len(data), start + rng.choice([0, 1, 1, 2, 4, 8, 40, 400]))
        donor = rng.choice(seeds)
        place = rng.randint(0, len(donor))
        word = re.compile(rb"\w+|$").search(donor, place)[0]
        match rng.randrange(7):
            case 0:
                piece = b""
            case 1:
                piece = rng.choice(_AWKWARD)
            case 2:
                piece = donor[place : place + rng.choice([1, 8, 80])]
            case 3:
                piece = data[start : min(end, start + 20)] * rng.choice([2, 3, 50, 3000])
            case 4:
                piece = rng.randbytes(1)
            case _:  # A whole word for another keeps most inputs valid, and so reaches further.
                start, end = re.compile(rb"\b\w+|$").search(data, start).span()
                piece = word
        data = data[:start] + piece + data[end:]
    return data


def fuzz(name: str, target: Target, seconds: float, rng: random.Random, finds: Path) -> int:
    places: set[tuple[str, str, int | None]] = set()
    count, deadline = 0, time.process_time() + seconds
    while time.process_time() < deadline:
        data = mutate(rng.choice(target.seeds), target.seeds, rng)
        count += 1
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_INPUT)
        try:
            target.run(data)
        except InputError:
            pass
        except (Exception, HangError) as failure:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frame = traceback.extract_tb(failure.__traceback__)[-1]
            if (place := (type(failure).__name__, frame.filename, frame.lineno)) not in places:
                places.add(place)
                (path := finds / f"{name}-{len(places)}").write_bytes(data)
                print(f"{path}: {failure!r:.200} at {frame.filename}:{frame.lineno}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{name}: {count:,} inputs in {seconds:g} s, {len(places)} finds", flush=True)
    return len(places)


def _hang(*_: object) -> None:
    raise HangError


def main(targets: dict[str, Target]) -> None:
    """The entry point of each fuzz script."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--only", choices=targets, help="one target (default: each in turn)")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--finds", type=Path, help="keep failing inputs here (default: a temporary folder)")
    options = parser.parse_args()
    finds = options.finds or Path(tempfile.mkdtemp(prefix="kernelwright-fuzz-"))
    finds.mkdir(parents=True, exist_ok=True)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    signal.signal(signal.SIGPROF, _hang)
    rng = random.Random(options.seed)
    names = [options.only] if options.only else targets
    sys.exit(1 if sum(fuzz(name, targets[name], options.seconds, rng, finds) for name in names) else 0)
