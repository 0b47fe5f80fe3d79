"""Timing commands and calls side by side, and printing the figures as a Markdown table."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
KERNELWRIGHT = str(Path(sys.executable).with_name("kernelwright"))
BARE_PYTHON = [sys.executable, "-c", "pass"]

Command = Sequence[object]


class Cost(NamedTuple):
    seconds: float  # CPU time, children included.
    megabytes: float | None  # The largest process's peak.


class Bench:
    """The inputs that were given, a scratch folder, and the rows of the table."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.corpus: Path | None = options.corpus
        self.reference: Path | None = options.reference
        self.trees: Path | None = options.trees
        self.scratch = scratch
        print("| Job | CPU time | Memory | Peer | Peer's CPU time | Times as fast |")
        print("|---|--:|--:|---|--:|--:|")

    def command(
        self,
        job: str,
        arguments: Command,
        *,
        peer: tuple[str, Command] | None = None,
        rounds: int = 5,
        cwd: Path | None = None,
        output: Path | None = None,
        warm: bool = False,
    ) -> Cost:
        """Time `kernelwright ARGUMENTS`, in turns with its peer. `output` is deleted before each run."""
        commands = [[KERNELWRIGHT, *arguments], *([peer[1]] if peer else [])]
        ours, *theirs = self.measure(*commands, rounds=rounds, cwd=cwd, output=output, warm=warm)
        self.row(job, ours, (peer[0], theirs[0]) if peer else None)
        return ours

    def call(self, job: str, function: Callable[[], object], *, rounds: int = 5) -> Cost:
        """Time a call of the Python API, each time with an empty cache."""
        times = []
        for _ in range(rounds):
            self._empty_cache()
            start = _cpu_seconds()
            function()
            times.append(_cpu_seconds() - start)
        self.row(job, cost := Cost(min(times), None))
        return cost

    def measure(
        self,
        *commands: Command,
        rounds: int = 5,
        cwd: Path | None = None,
        output: Path | None = None,
        warm: bool = False,
    ) -> list[Cost]:
        """Each command's least cost over interleaved rounds; with an empty cache, unless `warm`."""
        costs: list[list[Cost]] = [[] for _ in commands]
        for _ in range(rounds):
            for command, found in zip(commands, costs, strict=True):
                if not warm:
                    self._empty_cache()
                if output and output.is_dir():
                    shutil.rmtree(output)
                elif output:
                    output.unlink(missing_ok=True)
                found.append(self._run(command, cwd))
        return [min(found) for found in costs]

    def row(self, job: str, ours: Cost, peer: tuple[str, Cost] | None = None) -> None:
        memory = "" if ours.megabytes is None else f"{ours.megabytes:,.0f} MB"
        versus = ["", "", ""]
        if peer:
            versus = [peer[0], duration(peer[1].seconds), f"{peer[1].seconds / ours.seconds:.3g}"]
        print(f"| {' | '.join([job, duration(ours.seconds), memory, *versus])} |", flush=True)

    def skip(self, job: str, needs: str) -> None:
        print(f"skipped {job}: needs {needs}", file=sys.stderr)

    def _empty_cache(self) -> None:
        shutil.rmtree(os.environ["KERNELWRIGHT_CACHE_DIR"], ignore_errors=True)

    def _run(self, command: Command, cwd: Path | None) -> Cost:
        # A child of this process would count our memory as its own peak; a child of GNU time does not.
        peak = self.scratch / "peak"
        words = ["time", "--quiet", "--format=%M", f"--output={peak}", *map(str, command)]
        with tempfile.TemporaryFile() as messages:
            child = subprocess.Popen(
                words, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=messages
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            # A check or a diff that finds something exits 1, and has done its whole job.
            if child.returncode not in ((0, 1) if {"check", "check-bindings", "diff"} & set(words) else (0,)):
                messages.seek(0)
                sys.exit(f"{words[4:]} exits {child.returncode}:\n{messages.read().decode()[-2000:]}")
        return Cost(usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1024)


def _cpu_seconds() -> float:
    """Children count: headers are read, and large trees scanned, in processes of their own."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def main(
    run: Callable[[Bench], None], add_arguments: Callable[[argparse.ArgumentParser], None] | None = None
) -> None:
    """The entry point of each benchmark script."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    for name, what in (
        ("corpus", "real inputs"),
        ("reference", "reference programs"),
        ("trees", "source trees"),
    ):
        parser.add_argument(f"--{name}", type=lambda path: Path(path).resolve(), help=f"the folder of {what}")
    if add_arguments:
        add_arguments(parser)
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("memory is measured with GNU time, which is not on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KERNELWRIGHT_CACHE_DIR"] = os.path.join(scratch, "cache")
        run(Bench(options, Path(scratch)))
