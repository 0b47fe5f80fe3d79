"""Fuzz the YAML shortcut, suites, dialect files, expressions and data files."""

import random
import sys
import tempfile
from pathlib import Path

from harness import REPOSITORY, Target, main

from kernelwright import matrix
from kernelwright.core import yaml
from kernelwright.core.diagnostics import InputError, UsageError
from kernelwright.core.inputs import decode, package_path
from kernelwright.core.source import Source
from kernelwright.core.yaml_data import Map, Seq, load_data

sys.path.insert(0, str(REPOSITORY / "tests"))
from support.matrix_suites import random_suite, raw_records

CASES = REPOSITORY / "tests/matrix/cases"
MINI = (CASES / "mini.yaml").read_bytes()
SUITES = [
    path.read_bytes().replace(b"include: mini.yaml\n", b"Dialect: hipblaslt\n" + MINI)
    for path in sorted(CASES.glob("*.yaml"))
] + [random_suite(random.Random(seed)).encode() for seed in range(20)]
SNIPPETS = [
    b"a: &x {M: 1, N: -2, t: '*', f: 1.0e+3}\nb: [*x, {k: .NaN, j: \"s t\"}]\nc: {<<: *x, M: 010}\n",
    b"- { M: 64, N : no } # {a: 1}\n- 'text {a: 1}'\n- |\n  {b: 2}\n- ? {c: 3}\n",
    b"Tests:\n- {function: f, n: 1..4}\n- name: x\n  sizes:\n    - &s\n      {a: 1, b: 2}\n    - *s\n",
]
EXPRESSIONS = [
    b"M * N > 10 and a_type in ['half', 'f32_r'] or not bias",
    b"trunc(abs(alpha * M) / nz(K)) if upper(transA) == 'N' else min(lda, -3) % 2",
    b"matches(function, 'mat*') and has(M) and 1 < N <= 4 and contains(name, 't')",
    b"a_type=f16*,half",
]
RULED = (
    MINI
    + b"""Tests:
- {function: [gemv_strided_batched, rot], M: [0, 3], transA: [N, T], incx: -2, stride_scale: [1, 2.5],
   orderA: R, gsu_vector: 1, grouped_gemm: [0, 2]}
"""
)


def plain(node: yaml.Node) -> object:
    if isinstance(node, yaml.Scalar):
        return repr(node.value)
    if isinstance(node, yaml.Sequence):
        return [plain(item) for item in node.items]
    return {key: plain(value) for key, (_, value) in node.merged().items()}


def spelt(data: object) -> object:
    """As `plain`, from the data; every place must be found on the way."""
    if isinstance(data, Seq):
        return [spelt(item) for index, item in enumerate(data) if data.span(index)]
    if isinstance(data, Map):
        return {key: spelt(value) for key, value in data.items() if data.span(key) and data.key_span(key)}
    return repr(data)


def read_data_as_nodes_do(data: bytes) -> None:
    source = decode("fuzz.yaml", data)
    documents, _ = load_data(source)
    try:
        nodes = [plain(node) for node in yaml.load_all(source)]
    except InputError as failure:
        raise AssertionError("only the shortcut accepts this") from failure
    # A quoted or repeated `<<` is the one thing that the two read differently, as PyYAML does.
    assert b"<<" in data or [spelt(document) for document, _ in documents] == nodes


def read_repeats_as_if_each_were_new(data: bytes) -> None:
    """The input is an included text, a line of `=`, and what follows each use of it."""
    shared, _, own = decode("fuzz.yaml", data).text.partition("=\n")
    if shared.endswith("\n") and own.endswith("\n"):
        source = Source("fuzz.yaml", f"---\n{shared}{own}" * 2)
        starts = (4, len(source.text) // 2 + 4)
        quick, _ = load_data(source, [(start, start + len(shared)) for start in starts])
        try:
            slow, _ = load_data(source)
        except InputError as failure:
            raise AssertionError("only the shortcut accepts this") from failure
        assert [spelt(each) for each, _ in quick] == [spelt(each) for each, _ in slow]


def saved(name: str, data: bytes) -> Path:
    (path := scratch / name).write_bytes(data)
    return path


def read_suite(data: bytes) -> None:
    path = saved("suite.yaml", data)
    assert all(finding.span for finding in matrix.check(path, max_records=5000))
    records = matrix.expand(path, max_records=5000)
    if 0 < records.size < 1 << 20:
        rows = raw_records(records)
        assert len(set(rows)) == len(rows) == len(list(records))
        assert set(raw_records(matrix.reduce(path).records)) <= set(rows)
        assert "".join(matrix.show(records.head(2), "yaml", sources=True))
        assert sum(matrix.count_by(records, per_test=True).values()) == len(rows)


def read_dialect(data: bytes) -> None:
    matrix.expand(saved("ruled.yaml", RULED), dialect=saved("dialect.yaml", data))


def read_expression(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    try:
        assert len(grouped.where(text)) <= len(grouped)
        assert sum(len(grouped.shard(number, 2, text)) for number in (1, 2)) == len(grouped)
    except UsageError:
        pass


def read_data_file(data: bytes) -> None:
    records = matrix.read_data(saved("records.data", data), CASES / "mini.yaml", dialect="hipblaslt")
    assert b"".join(map(bytes, records.chunks())) in (data, b"")
    for form in ("table", "jsonl", "yaml"):
        "".join(matrix.show(records, form)).encode()


with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    grouped = matrix.expand(CASES / "grouped.yaml", dialect="hipblaslt")
    dialects = Path(package_path("dialects", "matrix"))
    shared_rules = (dialects / "gemm.inc").read_bytes()
    main(
        {
            "yaml-data": Target(read_data_as_nodes_do, SNIPPETS),
            "yaml-repeats": Target(
                read_repeats_as_if_each_were_new, [SNIPPETS[0] + b"=\nd: *x\n", SNIPPETS[2] + b"=\ne: [*s]\n"]
            ),
            "suite": Target(read_suite, SUITES),
            "dialect": Target(
                read_dialect,
                [
                    path.read_bytes().replace(b"include: gemm.inc\n", shared_rules)
                    for path in sorted(dialects.glob("*.yaml"))
                ],
            ),
            "expression": Target(read_expression, EXPRESSIONS),
            "data-file": Target(read_data_file, [b"".join(map(bytes, grouped.head(2).chunks()))]),
        }
    )
