import csv
import json

from kernelwright.core.depfile import depfile
from kernelwright.core.diagnostics import error
from kernelwright.core.render import render
from kernelwright.core.source import Source
from kernelwright.core.tables import csv_table, json_text, markdown_table, text_table


def test_a_diagnostic_quotes_its_line_and_suggests():
    source = Source("ops.yaml", "- op: a\r\n  attrs: [flaot x]\r\n")
    start = source.text.index("flaot")
    fault = error("unknown-type", "unknown type `flaot`", source.span(start, start + 5))
    assert render([fault.suggest("flaot", ["int", "float"])]) == (
        "ops.yaml:2:11: error: unknown type `flaot` [unknown-type]\n"
        "    2 |   attrs: [flaot x]\n"
        "      |           ^^^^^\n"
        "      = help: did you mean `float`?\n"
    )


def test_a_long_line_is_quoted_around_the_fault():
    _, quoted, carets = render(
        [error("x", "m", Source("a", "-" * 500 + "!" + "-" * 500).span(500))]
    ).splitlines()
    assert quoted.index("!") == carets.index("^")
    assert len(quoted) < 160


def test_control_characters_of_the_input_do_not_reach_the_terminal():
    assert "\x1b" not in render([error("x", "\x1b[2J", Source("a", "\x1b[2J").span(0))])


def test_a_depfile_is_escaped_as_gcc_escapes_it(write, run):
    write("a b#$.h", "")
    write("main.c", '#include "a b#$.h"\n')
    theirs = run("gcc", "-MM", "-MQ", "out file", "main.c")
    assert depfile(["out file"], ["main.c", "a b#$.h"]).replace("\\\n  ", "") == theirs


def test_cells_stay_text():
    assert list(csv.reader(csv_table(["a", "b"], [["=1+1", -1]]).splitlines()))[1] == ["'=1+1", "-1"]
    assert markdown_table(["a"], [["x|<b>_y_ a_b"]]).splitlines()[2] == r"| x\|\<b\>\_y\_ a_b |"
    assert text_table(["name", "n"], [["a\nb", 10]], right=["n"]) == "name   n\na b   10\n"


def test_json_has_a_line_for_each_item():
    value = {"items": [{"a": "é\n"}, {"a": [1]}], "none": [], "count": 2}
    assert json.loads(json_text(value)) == value
    assert len(json_text(value).splitlines()) == 8
