"""Confirm each kind of binding finding by building the faulty operator and running it on the CPU.

For each case `check_bindings` must report the case's rule, and the framework must then misbehave. A
control without the fault must be clean and work. Needs g++, and Pythons with torch and paddlepaddle.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from kernelwright.check.bindings import check_bindings


class Framework(NamedTuple):
    python: str  # The option that names its interpreter.
    flags: str  # A program that prints the compiler's options.
    source: str
    loader: str  # Defines `op` and `x`, a tensor of two zeros.


class Case(NamedTuple):
    framework: Framework
    rule: str | None  # None for a control.
    schema: str
    function: str
    probe: str  # An expression that is true if the operator works.
    fake: str = ""


TORCH_FLAGS = """
import torch; root = torch.__path__[0]
print("-std=c++20", f"-I{root}/include", f"-L{root}/lib", "-ltorch_cpu", "-lc10", sep="\\n")
"""
TORCH_LOADER = """
import torch
torch.ops.load_library("./op.so")
import fakes
op, x = torch.ops.k.op, torch.zeros(2)
def compiled(*arguments):
    return torch.compile(lambda x: (op(x, *arguments), x + 0), backend="aot_eager", fullgraph=True)(x)[1]
"""
CLASSIC = Framework(
    "torch",
    TORCH_FLAGS,
    """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
using at::Tensor;
{function}
TORCH_LIBRARY(k, m) {{ m.def("op{schema}"); }}
TORCH_LIBRARY_IMPL(k, CPU, m) {{ m.impl("op", &f); }}
""",
    TORCH_LOADER,
)
COMPOSITE = CLASSIC._replace(source=CLASSIC.source.replace("k, CPU", "k, CompositeImplicitAutograd"))
STABLE = Framework(
    "torch",
    TORCH_FLAGS,
    """
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
using torch::stable::Tensor;
{function}
STABLE_TORCH_LIBRARY(k, m) {{ m.def("op{schema}"); }}
STABLE_TORCH_LIBRARY_IMPL(k, CPU, m) {{ m.impl("op", TORCH_BOX(&f)); }}
""",
    TORCH_LOADER,
)
PADDLE = Framework(
    "paddle",
    """
import paddle, sysconfig; root = paddle.__path__[0]
print("-std=c++17", f"-I{root}/include", f"-I{root}/include/third_party",
      f"-I{sysconfig.get_path('include')}", f"{root}/base/libpaddle.so", f"-Wl,-rpath,{root}/base", sep="\\n")
""",
    """
#include "paddle/extension.h"
using paddle::Tensor;
{function}
PD_BUILD_OP(k).{schema}.Outputs({{"Out"}}).SetKernelFn(PD_KERNEL(f));
""",
    """
import paddle
paddle.utils.cpp_extension.load_op_meta_info_and_register_op("./op.so")
op, x = lambda *arguments: paddle._C_ops._run_custom_op("k", *arguments)[0].item(), paddle.zeros([2])
""",
)

FILL = "void f(Tensor out, double v) { static_cast<float*>(out.data_ptr())[0] = v; }"
FILL_SCHEMA = "(Tensor(a!) out, float v) -> ()"
FILLED = "(op(x, 3), x[0] == 3)[1]"
SUBTRACT = "int64_t f(Tensor x, int64_t rows, int64_t cols) { return rows - cols; }"


def paddle_function(params, value):
    return f"std::vector<Tensor> f({params}) {{ return {{paddle::full({{1}}, {value})}}; }}"


def paddle_case(rule, inputs, attributes, params, value, probe):
    schema = f"Inputs({{{inputs}}}).Attrs({{{attributes}}})"
    return Case(PADDLE, rule, schema, paddle_function(params, value), probe)


CASES = [
    Case(CLASSIC, None, FILL_SCHEMA, FILL, "compiled(3.0)[0] == 3", "out, v"),
    Case(CLASSIC, "parameter-type", "(Tensor(a!) out, int v) -> ()", FILL, FILLED),
    Case(CLASSIC, "parameter-count", "(Tensor(a!) out, float v, int n=0) -> ()", FILL, FILLED),
    Case(CLASSIC, "parameter-optionality", "(Tensor(a!) out, float? v) -> ()", FILL, FILLED),
    Case(CLASSIC, "return-type", "(Tensor x, int rows, int cols) -> float", SUBTRACT, "op(x, 5, 2) == 3"),
    Case(CLASSIC, "invalid-schema", "(Tensor(a!) out, float v=1.0f) -> ()", FILL, FILLED),
    Case(CLASSIC, "unknown-type", "(Tensor(a!) out, double v) -> ()", FILL, FILLED),
    Case(
        CLASSIC,
        "argument-order",
        "(Tensor x, int cols, int rows) -> int",
        SUBTRACT,
        "op(x, rows=5, cols=2) == 3",
    ),
    Case(
        CLASSIC, "unmarked-mutation", "(Tensor out, float v) -> ()", FILL, "compiled(3.0)[0] == 3", "out, v"
    ),
    Case(CLASSIC, "parameter-count", FILL_SCHEMA, FILL, "compiled(3.0)[0] == 3", "out"),
    Case(
        CLASSIC,
        "fake-default",
        "(Tensor(a!) out, float v=3.0) -> ()",
        FILL,
        "compiled(3.0)[0] == 3",
        "out, v",
    ),
    Case(
        COMPOSITE,
        None,
        "(Tensor out, float v) -> ()",
        "void f(Tensor out, double v) { out.fill_(v); }",
        "compiled(3.0)[0] == 3",
    ),
    Case(STABLE, None, FILL_SCHEMA, FILL, FILLED),
    Case(STABLE, "parameter-type", "(Tensor(a!) out, int v) -> ()", FILL, FILLED),
    Case(STABLE, "parameter-count", "(Tensor(a!) out, float v, int n=0) -> ()", FILL, FILLED),
    Case(STABLE, "parameter-optionality", "(Tensor(a!) out, float? v) -> ()", FILL, FILLED),
    Case(STABLE, "return-type", "(Tensor x, int rows, int cols) -> float", SUBTRACT, "op(x, 5, 2) == 3"),
    paddle_case(None, '"X"', '"v: float"', "const Tensor& x, float v", "v", "op(x, 3.0) == 3"),
    paddle_case("parameter-type", '"X"', '"v: int"', "const Tensor& x, float v", "v", "op(x, 3) == 3"),
    paddle_case("parameter-count", '"X"', "", "const Tensor& x, float v", "v", "op(x, 3.0) == 3"),
    paddle_case(
        "parameter-count", '"X"', '"a: int", "b: int"', "const Tensor& x, int b", "b", "op(x, 1, 2) == 2"
    ),
    paddle_case("unknown-type", '"X"', '"v: long"', "const Tensor& x, int64_t v", "v", "op(x, 3) == 3"),
    paddle_case(
        "argument-order",
        '"X"',
        '"b: int", "a: int"',
        "const Tensor& x, int a, int b",
        "a",
        "op(x, 1, 2) == 2",
    ),
    paddle_case("parameter-type", 'paddle::Vec("X")', "", "const Tensor& x", "x.numel()", "op([x, x]) == 4"),
    paddle_case(
        "parameter-optionality",
        '"X", paddle::Optional("Y")',
        "",
        "const Tensor& x, const Tensor& y",
        "y.numel()",
        "op(x, None) == 0",
    ),
]


def confirm(case, python, flags, folder):
    """Whether the finding and the framework agree, and what the framework did."""
    (folder / "op.cc").write_text(case.framework.source.format(schema=case.schema, function=case.function))
    fake = f'import torch\n@torch.library.register_fake("k::op")\ndef _({case.fake}): pass\n'
    (folder / "fakes.py").write_text(fake if case.fake else "")
    rules = {
        found.code for found in check_bindings(folder, cache=False).diagnostics if found.severity != "note"
    }
    subprocess.run(["g++", "-shared", "-fPIC", "-w", "op.cc", "-o", "op.so", *flags], cwd=folder, check=True)
    program = f"{case.framework.loader}\nprint('works' if {case.probe} else 'wrong result')"
    result = subprocess.run([python, "-B", "-c", program], cwd=folder, capture_output=True, text=True)
    failure = "aborts" if result.returncode < 0 else "raises"
    outcome = result.stdout.splitlines()[-1] if result.returncode == 0 else failure
    return rules == {case.rule} - {None} and (outcome == "works") == (case.rule is None), outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", metavar="PYTHON", help="an interpreter that has torch")
    parser.add_argument("--paddle", metavar="PYTHON", help="an interpreter that has paddlepaddle")
    options = vars(parser.parse_args())
    if not any(options.values()):
        parser.error("give --torch or --paddle")
    failures = 0
    for framework in (CLASSIC, COMPOSITE, STABLE, PADDLE):
        if not (python := options[framework.python]):
            continue
        flags = subprocess.check_output([python, "-c", framework.flags], text=True).splitlines()
        for case in (each for each in CASES if each.framework is framework):
            with tempfile.TemporaryDirectory() as folder:
                agrees, outcome = confirm(case, python, flags, Path(folder))
            failures += not agrees
            print(
                f"{'ok' if agrees else 'FAIL':5}{case.rule or 'control':23}{outcome:14}{case.schema}",
                flush=True,
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
