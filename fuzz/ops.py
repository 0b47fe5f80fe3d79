"""Fuzz the readers of operator YAML, defaults, PyTorch schemas, C++ types, fakes and bindings."""

import tempfile
from pathlib import Path

from harness import REPOSITORY, Target, main

from kernelwright import ops
from kernelwright.check.bindings import check_bindings
from kernelwright.check.operator_kernels import check_kernels
from kernelwright.cxx import literals
from kernelwright.cxx.lexer import spellings
from kernelwright.ops.cxx_types import parse_type
from kernelwright.ops.defaults import expression_fault, type_fault
from kernelwright.ops.descriptions import description_text

DATA = REPOSITORY / "tests/ops/data"
MINIBLAS = REPOSITORY / "examples/miniblas"

DEFAULTS = [
    b"1 << 10",
    b'{"a, b", R"x(c)x"}',
    b"-1.0e-5f/8",
    b"{0x1Fu, 1'0}",
    b"ns::f<int, 2>('\\n')",
    b"true",
]
SCHEMAS = [
    b"k::f.out(Tensor(a -> *) x, Tensor?[] y, SymInt[2]? n=None, *, Tensor(b!)[] out) -> (Tensor(b!) a, int)",
    b"f(Dict(str, (int, a.B)) d, float[] v=[1e-5, -2], str s='a, b', ...) -> ...",
]
TYPES = [b"const paddle::optional<std::vector<const ::phi::DenseTensor*>>&", b"std::array<unsigned long, 3>"]
OPERATOR = b"""- op : foo
  args : (Tensor[] x, Tensor y, Scalar(int) n = (2 << 1) - 1, str s = "a, b", IntArray v = {1, 2})
  output : Tensor[](a){n}, Tensor(b@StringTensor)
  kernel : {func : 'good {dense, sparse_coo -> dense, dense}', param : [x, y, false], backend : x > y}
  optional : y
  inplace : (y -> b)
  backward : foo_grad
- backward_op : foo_grad
  forward : foo (Tensor[] x, Tensor y, Scalar n) -> Tensor[](a), Tensor(b)
  args : (Tensor b_grad, Scalar n)
  output : Tensor(y_grad)
  invoke : foo(b_grad, n)
"""


def seeds(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(DATA.glob(pattern))]


def read_default(data: bytes) -> None:
    text = data.decode(errors="replace").strip()
    assert literals.read_string(literals.string_literal(text)) == text
    if expression_fault(text) is None:
        assert {";", "#"}.isdisjoint(spellings(text))
        for kind in ("bool", "int", "float", "str", "str[]", "IntArray", "Scalar(int)", "Place"):
            type_fault(kind, text)


def read_schema(data: bytes) -> None:
    try:
        schema = ops.parse_schema(data.decode(errors="replace"))
    except ops.SchemaError:
        return
    for argument in schema.arguments:
        assert ops.parse_schema(f"f({argument.type} x) -> ()").arguments[0].type == argument.type


with tempfile.TemporaryDirectory() as scratch:

    def saved(name: str, data: bytes) -> Path:
        path = Path(scratch, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    def read_compat(data: bytes) -> None:
        path = saved("compat/op_compat.yaml", data)
        saved("compat/ops.yaml", OPERATOR)
        ops.check(path.parent)
        assert all(row.legacy_name.isascii() for row in ops.extra_info(path).rows)

    def read_definitions(data: bytes) -> None:
        catalog = ops.read_catalog(saved("definitions/ops.yaml", data).parent)
        assert all(finding.span for finding in ops.check(catalog))
        check_kernels(catalog, DATA / "signatures", cache=False)
        for operator in catalog.operators[:3]:
            description_text(ops.describe(operator.name, catalog))

    def read_bindings(data: bytes) -> None:
        check_bindings(saved("bindings/op.cc", data).parent, cache=False)

    def read_fakes(data: bytes) -> None:
        saved("fakes/op.cc", (DATA / "bindings/torch_classic.cc").read_bytes())
        check_bindings(saved("fakes/fakes.py", data).parent, cache=False)

    FAKE = b"def f(out, /, v=1.0, *more, k=None, **rest): return v\nimpl_abstract(torch.ops.k.fill, f)\n"
    main(
        {
            "compat": Target(
                read_compat, [*seeds("compat/*.yaml"), (MINIBLAS / "ops/op_compat.yaml").read_bytes()]
            ),
            "definitions": Target(read_definitions, [OPERATOR, *seeds("signatures/ops.yaml")]),
            "defaults": Target(read_default, DEFAULTS),
            "schemas": Target(read_schema, SCHEMAS),
            "types": Target(lambda data: parse_type(data.decode(errors="replace")), TYPES),
            "bindings": Target(read_bindings, seeds("bindings/*.cc")),
            "fakes": Target(read_fakes, [FAKE, *seeds("bindings/*.py")]),
        }
    )
