import csv
import hashlib
import os
import random
import subprocess
import sys

import pytest
from support.matrix_files import BLAS, CASES, blas_records, blas_suite, table
from support.matrix_suites import HEAD, expected_records, random_suite, raw_records

from kernelwright import matrix
from kernelwright.matrix import blocks, columns, duplicates, evaluation, expansion, plan

with (CASES / "expected.tsv").open() as file:
    VERDICTS = list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("row", VERDICTS, ids=lambda row: row["case"])
def test_case_gives_its_bytes_warning_or_error(row, cli, write):
    output = write("out.data", "earlier")
    result = cli("matrix", "expand", CASES / f"{row['case']}.yaml", "--dialect", "hipblaslt", "-o", output)
    if row["verdict"] == "error":
        assert (result.status, output.read_text()) == (1, "earlier")
        assert f"{row['case']}.yaml:" in result.err.splitlines()[0]
    else:
        assert (result.status, hashlib.sha256(output.read_bytes()).hexdigest()) == (0, row["sha256"])
        assert row["verdict"] == "differs" or ("warning" in result.err) == (row["verdict"] == "warn")
    assert os.listdir() == ["out.data"]


@pytest.mark.parametrize("seed", range(60))
def test_random_suite_gives_what_expanding_case_by_case_does(seed, write):
    text = random_suite(random.Random(seed))
    assert raw_records(matrix.expand(write("suite.yaml", text))) == expected_records(text)


@pytest.mark.parametrize("seed", range(60, 120))
def test_cutting_the_work_small_changes_no_byte(seed, write, monkeypatch):
    for module, name, value in [
        (columns, "WIDEST", 8),
        (evaluation, "WIDEST", 8),
        (evaluation, "SMALL_COLUMN", 1),
        (expansion, "_SMALL_TEST", 1),
        (plan, "_SMALL_BRANCH", 1),
        (blocks, "_CHUNK_BYTES", 300),
        (duplicates, "_MOST_AT_ONCE", 5),
    ]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(blocks.Block.pieces, "__defaults__", (7,))
    text = random_suite(random.Random(seed))
    assert raw_records(matrix.expand(write("suite.yaml", text))) == expected_records(text)


def test_long_lists_that_overlap_lose_only_their_duplicates(write):
    text = HEAD + "Tests:\n- {M: 1..300, N: [1, 2]}\n- {M: 200..400, N: [2, 3], K: [3, 3]}\n"
    records = matrix.expand(write("suite.yaml", text))
    assert len(records) == 600 + 402 - 101
    assert raw_records(records) == expected_records(text)


def test_log_continues_its_template_and_uses_its_functions(write):
    functions = "Functions:\n  rocblas_hgemm: {function: gemm, a_type: half}\n  rocblas_both: {M: [1, 2]}\n"
    write("template.yaml", BLAS + functions + "Tests:")
    lines = ["rocblas_hgemm", "rocblas_dot, call_count: 4", "rocblas_both"]
    write("log.yaml", "".join(f"- {{rocblas_function: {line}}}\n" for line in lines))
    records = matrix.expand("log.yaml", template="template.yaml", dialect="rocblas")
    expected = [("gemm", "f16_r", 3), ("dot", "f32_r", 3), ("gemm", "f32_r", 1), ("gemm", "f32_r", 2)]
    assert (table(records, "function", "a_type", "M"), records.warnings) == (expected, ())


def test_array_takes_a_list_that_is_not_expanded(write):
    head = "Dialect: plain\nArguments: [{a: c_int16*3}, {b: c_char}]\nLists to not expand: [a]\n"
    records = matrix.expand(write("suite.yaml", head + "Tests: [{a: [1, -2], b: [x, y]}]\n"))
    assert raw_records(records) == [b"\1\0\xfe\xff\0\0x\0", b"\1\0\xfe\xff\0\0y\0"]
    assert table(records, "a") == [((1, -2),)] * 2


def test_include_is_sought_beside_its_file_first(write):
    write("suite/tests.yaml", "Tests: [{M: 1}]")
    write("other/tests.yaml", "Tests: [{M: 2}]")
    write("other/the head.yaml", HEAD + "# no newline after this")
    write("suite/all.yaml", "include: the head.yaml\ninclude : tests.yaml  # beside\n")
    assert matrix.expand("suite/all.yaml", include=["other"]).values("M") == [1]


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_byte_order_mark_and_line_ends_change_no_record(newline, write):
    clean = raw_records(blas_records(write, "{M: [1, 2], name: é}"))
    for name in ("suite.yaml", "blas.yaml"):
        with open(name, encoding="utf-8") as file:
            write(name, "\ufeff" + file.read().replace("\n", newline))
    assert raw_records(matrix.expand("suite.yaml", dialect="rocblas")) == clean


def test_depfile_lists_includes_and_template(cli, write, work):
    blas_suite(write, "{M: 1}", name="template.yaml")
    write("log.yaml", "- {M: 2}\n")
    arguments = ["log.yaml", "-t", "template.yaml", "--dialect", "rocblas", "--out", "a.data"]
    assert cli("matrix", "expand", *arguments, "--depfile", "a.d").status == 0
    assert all(f"{name}.yaml" in (work / "a.d").read_text() for name in ("log", "template", "blas"))


def test_pipe_gives_the_same_bytes_for_any_hash_seed_and_without_numpy(write):
    text = random_suite(random.Random(7))
    program = (
        "import sys; from kernelwright.cli import main; main(sys.argv[1:]); assert 'numpy' not in sys.modules"
    )
    for seed in "12":
        result = subprocess.run(
            [sys.executable, "-c", program, "matrix", "expand"],
            input=text.encode(),
            capture_output=True,
            check=True,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        assert result.stdout.endswith(b"KERNELWRIGHT\0" + b"".join(expected_records(text)))


def test_full_disk_keeps_the_earlier_output(write):
    write("suite.yaml", HEAD + "Tests: [{M: 1..50000}]\n")
    output = write("out.data", "earlier")
    command = "ulimit -f 100; exec kernelwright matrix expand suite.yaml -o out.data"
    result = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert (result.returncode, output.read_text()) == (2, "earlier")
    assert "cannot write `out.data`" in result.stderr
    assert sorted(os.listdir()) == ["out.data", "suite.yaml"]


def test_interrupt_keeps_the_earlier_output(cli, write, monkeypatch):
    def interrupted(self):
        yield b"some bytes"
        raise KeyboardInterrupt

    monkeypatch.setattr(blocks.Block, "chunks", interrupted)
    output = write("out.data", "earlier")
    result = cli("matrix", "expand", write("suite.yaml", HEAD + "Tests: [{M: 1}]\n"), "-o", output)
    assert (result.status, output.read_text()) == (130, "earlier")
    assert sorted(os.listdir()) == ["out.data", "suite.yaml"]


def test_progress_counts_up_to_all_cases(write):
    calls = []
    suite = write("suite.yaml", HEAD + "Tests: [{M: 1..100}, {N: 1..50}]\n")
    matrix.expand(suite, progress=lambda done, total: calls.append((done, total)))
    assert calls == [(100, 150), (150, 150)]


def test_numpy_array_has_the_struct_layout(write):
    array = blas_records(write, "{M: [1, 2], a_type: half, alphai: 0.5}").to_numpy()
    assert array["M"].tolist() == array["lda"].tolist() == [1, 2]
    assert (array["function"][0], array["a_type"][0], array["alphai"][1]) == (b"gemm", 2, 0.5)
    assert array.dtype.itemsize == 168


def test_values_and_their_places_need_no_records(write):
    records = blas_records(write, "{function: dot, M: 1..1000, N: 1..100}", "{function: [dot, axpy]}")
    assert records.values("function") == ["dot", "axpy"]
    assert {name: span.line for name, span in records.place_of("function").items()} == {"dot": 3, "axpy": 4}


def test_real_suites_give_their_own_generators_bytes(shared, cli, work):
    corpus = shared / "corpus/matrix"
    for name in (corpus / "rocsparse/matrices.txt").read_text().split():
        (work / f"{name}.csr").touch()
    (work / "empty").mkdir()
    with (corpus / "expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if int(row["bytes"]) < 60_000_000]
    for row in rows:
        folders = {"MATRICES": work, "EMPTY": work / "empty"}
        options = [
            word if word[0] == "-" else folders.get(word, corpus / word) for word in row["options"].split()
        ]
        result = cli("matrix", "expand", corpus / row["entry"], *options)
        assert hashlib.sha256(result.data).hexdigest() == row["sha256"], row["name"]
