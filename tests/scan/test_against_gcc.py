"""Random trees, scanned once for all builds and once for each, against gcc's preprocessor."""

import itertools
import random
import re
import subprocess

import pytest

from kernelwright.scan import Profile, read_inventory

TESTS = [
    "defined(A)",
    "!defined(B)",
    "V >= 2",
    "V == 1 || defined(A)",
    "defined(L)",
    "L > 1",
    "AT_LEAST(2)",
    "0",
]
TYPES = ["bool", "int8", "int16", "float16", "TYPES"]
PRELUDE = """#define AT_LEAST(n) (V >= (n))
#define TYPES int32
#define WRAP(n, ...) PD_REGISTER_KERNEL(n, CPU, L0, f, __VA_ARGS__) {}
#define EACH(m, n) m(n##_a, int8) m(n##_b, TYPES)
"""


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.names = (f"k{number}" for number in itertools.count())

    def branches(self, body):
        lines = [f"#if {self.rng.choice(TESTS)}", body()]
        if self.rng.random() < 0.3:
            lines += [f"#elif {self.rng.choice(TESTS)}", body()]
        if self.rng.random() < 0.5:
            lines += ["#else", body()]
        return "\n".join([*lines, "#endif"])

    def directive(self, headers, depth=0):
        rng = self.rng
        if depth < 2 and rng.random() < 0.5:
            return self.branches(lambda: self.directive(headers, depth + 1))
        choices = [
            f"#undef TYPES\n#define TYPES {rng.choice(TYPES[:4])}, int64",
            f"#undef L\n#define L {rng.randint(0, 3)}",
            "#undef L",
            "#undef WRAP\n#define WRAP(n, ...) PD_REGISTER_KERNEL(n##_w, GPU, L0, f, __VA_ARGS__) {}",
        ]
        return rng.choice(choices + [f'#include "{header}"' for header in headers])

    def item(self, headers, depth=0):
        rng, name = self.rng, next(self.names)
        if depth < 2 and rng.random() < 0.4:
            return self.branches(lambda: self.item(headers, depth + 1))
        call, dtype = f"PD_REGISTER_KERNEL({name}, CPU, L0, f,", lambda: rng.choice(TYPES)
        return rng.choice(
            [
                self.directive(headers),
                self.directive(headers),
                f"{call} {dtype()}) {{}}",
                f"// {call} bool) {{}}\nWRAP({name}, /* , */ {dtype()})",
                f"EACH(WRAP, {name})",
                f"{call}\n{self.branches(lambda: dtype() + ',')}\n uint8) {{}}",
                f"{call}\n#ifdef B\n{dtype()}) {{}}\n#else\n{dtype()}) {{}}\n#endif",
                f"#ifdef A\n{call}\n#elif V\nWRAP({name},\n#else\n{call} bool,\n#endif\n{dtype()}) {{}}",
            ]
        )


def registered_by_gcc(gcc, files, defines):
    command = [gcc, "-E", "-P", "-w", *(f"-D{each}" for each in defines), *files]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    calls = [
        re.findall(r"\w+", arguments)
        for arguments in re.findall(r"PD_REGISTER_KERNEL\((.*?)\)", output, re.S)
    ]
    return sorted((call[0], call[1], tuple(dict.fromkeys(call[4:]))) for call in calls)


@pytest.mark.parametrize("seed", range(4))
def test_every_build_has_the_kernels_that_gcc_sees(write, need, seed):
    writer = Writer(random.Random(seed))
    write("prelude.h", PRELUDE)
    files = [f"file{number}.cc" for number in range(6)]
    for number, file in enumerate(files):
        write(f"inner{number}.h", "\n".join(writer.directive([]) for _ in range(2)))
        write(f"outer{number}.h", "\n".join(writer.directive([f"inner{number}.h"]) for _ in range(2)))
        items = [writer.item([f"inner{number}.h", f"outer{number}.h"]) for _ in range(10)]
        write(file, "\n".join(['#include "prelude.h"', *items]))
    inventory = read_inventory(".", cache=False)
    assert {fault.code for fault in inventory.diagnostics} == {"no-declaration"}
    for a, b, (v, level) in itertools.product([None, 1], [None, 1], [(None, None), (1, 2), (2, 0)]):
        build = {
            macro: value for macro, value in zip("ABVL", (a, b, v, level), strict=True) if value is not None
        }
        defines = tuple(f"{macro}={value}" for macro, value in build.items())
        judged = registered_by_gcc(need("gcc"), files, defines)
        picked = [kernel for kernel in inventory.kernels if kernel.condition.holds(build)]
        scanned = read_inventory(".", profile=Profile(define=defines), cache=False).kernels
        for kernels in picked, scanned:
            assert sorted((kernel.name, kernel.backend, kernel.dtypes) for kernel in kernels) == judged
