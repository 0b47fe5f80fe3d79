import json
import subprocess
import sys

import pytest
from support.ops import DATA

from kernelwright import ops
from kernelwright.core.diagnostics import InputError

CASES = json.loads((DATA / "compat/expected.json").read_text())
STANDIN = DATA / "standin"
COMPILE = ["g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-I", STANDIN]


@pytest.fixture(scope="module")
def compiled_table(run, tmp_path_factory):
    """The rows that the C++ compiler makes of a table's source."""
    folder = tmp_path_factory.mktemp("table")
    run(*COMPILE, "-c", STANDIN / "dump.cc", "-o", folder / "dump.o")

    def rows(text):
        (folder / "table.cc").write_text(text, "utf-8")
        run(*COMPILE, folder / "table.cc", folder / "dump.o", "-o", folder / "dump")
        return run(folder / "dump", encoding="utf-8").splitlines()

    return rows


def with_attributes(write, *attributes):
    return write("op_compat.yaml", f"- op : foo\n  extra :\n    attrs : {json.dumps(attributes)}\n")


@pytest.mark.parametrize("name", [name for name, right in CASES.items() if "error" in right])
def test_a_fault_is_refused_at_its_line_and_keeps_the_earlier_output(name, cli, write):
    output = write("table.cc", "earlier")
    result = cli("ops", "extra-info", DATA / f"compat/{name}.yaml", "-o", output)
    assert result.status == 1
    assert f"{name}.yaml:{CASES[name]['error']['line']}:" in result.err
    assert output.read_text() == "earlier"


@pytest.mark.parametrize("name", [name for name, right in CASES.items() if "extra" in right])
def test_a_good_file_gives_its_rows_and_warnings(name):
    table = ops.extra_info(DATA / f"compat/{name}.yaml")
    rows = {row.legacy_name: {item.name: item.type for item in row.attributes} for row in table.rows}
    right = CASES[name]
    assert rows == {
        op: {key: kind for key, (kind, _) in found.items()} for op, found in right["extra"].items()
    }
    assert [fault.span.line for fault in table.warnings] == (
        [right["warning"]["line"]] if "warning" in right else []
    )


def test_the_compiler_reads_each_default_whole(write, compiled_table):
    printed = {
        "int[] a = {1, 2}": "1;2;",
        'str b = "a b, \\"c\\" %(rows)s é"': 'a b, "c" %(rows)s é',
        "int c = 1 << 10": "1024",
        "float d = 1.0f / 8": "0.125",
        "int64_t e = -9223372036854775807": "-9223372036854775807",
        'str[] f = {"x", "y"}': "x;y;",
        "int g = phi::backends::gpu::GetDefaultConvWorkspaceSizeLimitMB()": "512",
        "bool h=true": "1",
        "double[] i = {}": "",
        "int j = {}": "0",
        "int[] k = std::vector<int>(2, 7)": "7;7;",
        'str l = "a" "b"': "ab",
        "int m = static_cast<unsigned char>('a')": "97",
    }
    rows = compiled_table(ops.extra_info(with_attributes(write, *printed)).text)
    assert [row.split("\t")[3] for row in rows] == list(printed.values())


def test_an_empty_table_compiles(compiled_table):
    assert compiled_table(ops.extra_info(DATA / "compat/empty_file.yaml").text) == []


def test_the_table_is_the_reference_programs(shared, compiled_table, work, write):
    source = write("op_compat.yaml", (DATA / "compat/legacy_names.yaml").read_text())
    options = ["--op_compat_yaml_path", source, "--ops_extra_info_path", "theirs.cc"]
    subprocess.run([sys.executable, shared / "reference/ops_extra_info_gen.py", *options], check=True)
    assert compiled_table(ops.extra_info(source).text) == compiled_table((work / "theirs.cc").read_text())


@pytest.mark.parametrize(
    "attribute",
    [
        "int n = 1; }}; int main() {",
        "int n = 1 // comment",
        "int n = 1\n#include <x>",
        "int n = (1",
        "int n = 1)",
        "int n = 1 +",
        "int n = 1 2",
        "int n = 1, int m = 2",
        "int n =",
        "int n 1",
        "int 1n = 1",
        "int n = 08",
        "int n = 2147483648",
        "int n = 1.5",
        "int n = true",
        "int n = {1, 2}",
        "float x = 1e39",
        'float x = ("1")',
        "bool b = 2",
        "bool b = False",
        "str s = 5",
        "str s = 'a'",
        "str s = 'ab'",
        "int[] v = 1",
        "int[] v = [1]",
        "int[] v = {1,, 2}",
        "int[] v = {1.5}",
        'str[] v = {{"a", "b"}}',
        "bool[] v = {}",
    ],
)
def test_a_malformed_or_ill_typed_attribute_is_refused(attribute, write):
    with pytest.raises(InputError) as failure:
        ops.extra_info(with_attributes(write, attribute))
    (fault,) = failure.value.diagnostics
    assert fault.span.line == 3
    assert "`foo`" in fault.message


def test_only_keys_that_the_table_needs_can_stop_it(write):
    text = "- op : foo\n  extras : {}\n  inputs : [x]\n  inputs : {}\n  scalar : {a : {datatype : int}}\n"
    warnings = ops.extra_info(write("op_compat.yaml", text)).warnings
    assert [(fault.code, fault.help) for fault in warnings] == [
        ("unknown-key", "did you mean `extra`?"),
        ("duplicate-key", None),
    ]


def test_names_are_text_and_merge_keys_count(write):
    text = "- &base {op : on, extra : {attrs : [int n = 1]}}\n- {<< : *base, op : no}\n"
    assert [row.legacy_name for row in ops.extra_info(write("op_compat.yaml", text)).rows] == ["on", "no"]


def test_paddles_own_options_and_default_input_work(cli, write):
    source = write("paddle/phi/ops/yaml/op_compat.yaml", (DATA / "compat/legacy_names.yaml").read_text())
    assert (
        cli("ops", "extra-info", "--op_compat_yaml_path", source, "--ops_extra_info_path", "a.cc").status == 0
    )
    assert cli("ops", "extra-info", "-o", "a.cc", "--check").status == 0
    assert cli("ops", "extra-info", source, "--op_compat_yaml_path", source).status == 2
