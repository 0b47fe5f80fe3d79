"""Specialises random kernels for as long as asked, and saves a minimised copy of each that goes wrong."""

import argparse
import json
import random
import re
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.random_ptx.trials import check, random_trial

from kernelwright.core.diagnostics import InputError
from kernelwright.ptx import toolchain

_DEFINITION = re.compile(r"(?:^|; )(?!st\.|bra)[\w.]+ (\{[^}]*\}|%\w+)")


def assemble(module):
    toolchain.assemble(module, disassemble=False)


def run(trial, assembles):
    """What went wrong, as a short kind and a message; or else the ratios of requests."""
    try:
        return None, check(trial, assemble) if assembles else check(trial)
    except InputError as failure:
        found = failure.diagnostics[0]
        return f"{found.code} in {found.span.file if found.span else 'the launch'}", str(failure)
    except toolchain.AssemblyError as failure:
        return "ptxas " + re.sub(r"line \d+", "", str(failure))[:70], str(failure)
    except Exception as failure:
        frame = traceback.extract_tb(failure.__traceback__)[-1]
        return f"{type(failure).__name__} in {frame.name}", traceback.format_exc()


def reads_undefined(lines):
    """Whether a register is read above its first unguarded assignment."""
    defined = set()
    for line in lines:
        written = [name for found in _DEFINITION.findall(line.strip()) for name in re.findall(r"%\w+", found)]
        named = Counter(re.findall(r"%\w+(?![\w.])", line)) - Counter(written)
        if not line.lstrip().startswith(".") and named.keys() - defined:
            return True
        defined.update(written)
    return False


def minimise(trial, kind, assembles):
    """Drop runs of statements while the same thing goes wrong."""
    head, _, body = trial.text.rpartition("\n{\n")
    declarations = [line for line in body.splitlines() if line.lstrip().startswith(".")]
    lines = [line for line in body.splitlines()[:-1] if line not in declarations]

    def with_lines(kept):
        used = set(re.findall(r"%?\w+", " ".join(kept)))
        needed = [line for line in declarations if used & set(re.findall(r"%\w+|L\d+", line))]
        return trial._replace(text="\n".join([head, "{", *needed, *kept, "}\n"]))

    for length in (16, 4, 1, 1):
        for start in reversed(range(0, len(lines), length)):
            kept = lines[:start] + lines[start + length :]
            if not reads_undefined(kept) and run(with_lines(kept), assembles)[0] == kind:
                lines = kept
    return with_lines(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time, without ptxas's")
    parser.add_argument("--seed", type=int, default=0, help="of the first kernel; each has its own")
    parser.add_argument("--assemble", type=int, default=20, metavar="N", help="give every Nth to ptxas too")
    parser.add_argument("--most", type=int, default=2, metavar="N", help="finds of one kind to minimise")
    parser.add_argument("--finds", type=Path, required=True, metavar="DIR")
    options = parser.parse_args()
    seed, counts, finds = options.seed, Counter(), Counter()
    while time.process_time() < options.seconds:
        trial, assembles = random_trial(random.Random(seed)), seed % options.assemble == 0
        kind, detail = run(trial, assembles)
        if kind is None:
            counts.update([*detail, *(f"{name} with fewer requests" for name in detail if detail[name] < 1)])
        else:
            finds[kind] += 1
            print(f"seed {seed}: {kind}", flush=True)
        if kind and finds[kind] <= options.most:
            trial = minimise(trial, kind, kind.startswith("ptxas"))
            (folder := options.finds / str(seed)).mkdir(parents=True, exist_ok=True)
            (folder / "kernel.ptx").write_text(trial.text)
            (folder / "message.txt").write_text(f"{trial.settings}\n{run(trial, assembles)[1]}")
            for number, launch in enumerate((trial.launch, *trial.others)):
                (folder / f"launch{number or ''}.json").write_text(json.dumps(launch))
        seed += 1
    print(f"{seed - options.seed:,} kernels; right: {dict(counts)}; wrong: {dict(finds)}")
    sys.exit(1 if finds else 0)


if __name__ == "__main__":
    main()
