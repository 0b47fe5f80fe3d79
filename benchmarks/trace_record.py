"""Recording calls and reading recordings, beside uftrace."""

import os
import shutil
import subprocess
import time
from collections import deque
from pathlib import Path

from harness import KERNELWRIGHT, REPOSITORY, Bench, Command, Cost, main

from kernelwright import trace
from kernelwright.core.diagnostics import UsageError

LAB = REPOSITORY / "tests/trace/programs"
RECORD = ["trace", "record", "--header", LAB / "lab.h", "--library", "liblab.so"]
UFTRACE = ["uftrace", "record", "--force", "-A", "lab_add@arg1/i32,arg2/i32", "-R", "lab_add@retval/i32"]
UFTRACE += ["-A", "lab_name@arg1/s", "-R", "lab_name@retval/i32"]
CALLS = 3_000_000

# Prints the calling thread's CPU seconds for one call.
LOOP = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include "lab.h"

int main(int count, char **words) {
  int calls = atoi(words[1]);
  const char *name = count < 3 ? NULL : *words[2] == 'h' ? strdup("vector_add_kernel") : "vector_add_kernel";
  struct timespec start, end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  for (int n = 0; n < calls; n++) name ? lab_name(name) : lab_add(n % 1000, 1);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  printf("%g", (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9) / calls);
}
"""


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def build() -> None:
    Path("loop.c").write_text(LOOP)
    library = ["-shared", "-fPIC", f"-Wl,--version-script={LAB}/lab.map", "-o", "liblab.so"]
    output_of("cc", "-O2", LAB / "lab.c", *library)
    output_of("cc", "-O2", f"-I{LAB}", "loop.c", "./liblab.so", "-o", "loop")


def one_call(bench: Bench, has_uftrace: bool) -> None:
    uftrace = ("uftrace", [*UFTRACE, "-d", "scratch.data"]) if has_uftrace else None
    for job, options, arguments, peer in (
        ("of two integers", [], [CALLS], uftrace),
        ("with a string literal", [], [CALLS, "literal"], uftrace),
        ("with a string on the heap", [], [CALLS, "heap"], uftrace),
        ("that is excluded", ["--exclude", "lab_add"], [10 * CALLS], ("untraced", [])),
    ):
        prefixes: list[Command] = [[KERNELWRIGHT, *RECORD, *options, "--"], *([peer[1]] if peer else [])]
        rounds = [[float(output_of(*each, "./loop", *arguments)) for each in prefixes] for _ in range(4)]
        ours, *theirs = (Cost(min(times), None) for times in zip(*rounds, strict=True))
        bench.row(f"`trace record`, one call {job}", ours, peer and (peer[0], theirs[0]))


def start_up(bench: Bench) -> None:
    try:
        trace.prepare_recording(["true"], "calls.trace", api="cuda")
    except UsageError:
        bench.skip("`trace record --api cuda`", "cuda.h")
        return
    command = ["trace", "record", "--api", "cuda", "--", "true"]
    bench.command("`trace record --api cuda`, first start", command, rounds=2)
    bench.command("`trace record --api cuda`, later starts", command, warm=True)
    start = time.process_time()
    trace.record(["true"], "calls.trace", api="cuda")
    bench.row("`trace.record(api='cuda')`, later starts", Cost(time.process_time() - start, None))


def readers(bench: Bench, name: str, *, rounds: int, peer: str | None) -> None:
    """Of calls.trace. `peer` is uftrace's recording of the same calls."""
    for verb, theirs in (
        (["report"], ["report"]),
        (["dump"], ["replay", "--no-pager"]),
        (["dump", "--format", "json"], None),
        (["dump", "--distinct"], None),
        (["export"], None),
        (["export", "--format", "chrome"], ["dump", "--chrome"]),
    ):
        versus = (f"uftrace {theirs[0]}", ["uftrace", *theirs, "-d", peer]) if peer and theirs else None
        bench.command(f"`trace {' '.join(verb)}`, {name}", ["trace", *verb], peer=versus, rounds=rounds)


def python_readers(bench: Bench, name: str, rounds: int) -> None:
    for function in (trace.report, trace.distinct_calls, trace.read_calls, trace.dump, trace.export):
        bench.call(
            f"`trace.{function.__name__}`, {name}",
            lambda function=function: deque(function(trace.open_recording("calls.trace")), maxlen=0),
            rounds=rounds,
        )


def run(bench: Bench) -> None:
    os.chdir(bench.scratch)
    build()
    if not (has_uftrace := bool(shutil.which("uftrace"))):
        bench.skip("the comparison", "uftrace")
    start_up(bench)
    one_call(bench, has_uftrace)
    for calls, rounds in ((1000, 3), (CALLS, 1), (10 * CALLS, 1)):
        output_of(KERNELWRIGHT, *RECORD, "--", "./loop", calls)
        peer = "peer.data" if has_uftrace and calls <= CALLS else None
        if peer:
            output_of(*UFTRACE, "-d", peer, "./loop", calls)
        readers(bench, f"{calls:,} calls", rounds=rounds, peer=peer)
        if calls <= CALLS:
            python_readers(bench, f"{calls:,} calls", rounds)
    if not shutil.which("clpeak"):
        bench.skip("a real recording", "clpeak and PoCL")
        return
    output_of(KERNELWRIGHT, "trace", "record", "--api", "opencl", "--", "clpeak", "--kernel-latency")
    readers(bench, "clpeak's 100,000 calls", rounds=2, peer=None)


main(run)
