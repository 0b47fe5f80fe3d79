import tomllib


def test_the_example_is_recognised_and_the_result_runs(miniblas, cli):
    (miniblas / "kernelwright.toml").unlink()
    assert cli("init").status == 0
    project = tomllib.loads((miniblas / "kernelwright.toml").read_text())
    assert project["scan"]["root"] == project["ops"]["kernels"] == "kernels"
    assert project["trace"]["input"] == "include/miniblas.h"
    assert [table["suite"] for table in project["matrix"]["expand"]] == ["tests/suite.yaml"]
    assert len(project["ptx"]["specialize"]) == 2
    assert cli("generate").status == cli("check").status == 0


def test_an_existing_file_is_kept(miniblas, cli):
    earlier = (miniblas / "kernelwright.toml").read_text()
    assert cli("init").status == 2
    assert cli("init", "--print").out.startswith("version = 1\n")
    assert (miniblas / "kernelwright.toml").read_text() == earlier


def test_a_suite_finds_its_includes_and_a_template_is_no_suite(write, cli):
    write('a "b"/suite.yaml', "include: common.yaml\nTests:\n- {n: 1}\n")
    write("inc/common.yaml", "Arguments:\n- n: c_int\n")
    write("inc/template.yaml", "include: common.yaml\nTests:\n# - a log follows\n")
    assert cli("init").status == cli("generate").status == 0
    with open("kernelwright.toml", "rb") as file:
        [table] = tomllib.load(file)["matrix"]["expand"]
    assert (table["suite"], table["include"]) == ('a "b"/suite.yaml', ["inc"])


def test_a_header_that_needs_more_options_is_left_as_a_comment(write, cli):
    write("include/lib.h", '#include <absent.h>\n/* extern "C" */ int f(void);\n')
    text = cli("init", "--print").out
    assert "absent.h" in text
    assert tomllib.loads(text) == {"version": 1}


def test_a_torch_extension_gets_its_bindings_checked(write, cli):
    write("ops.cpp", 'TORCH_LIBRARY(lib, m) { m.def("f(Tensor x) -> Tensor"); m.impl("f", &f); }\n')
    assert tomllib.loads(cli("init", "--print").out)["ops"] == {"check-bindings": [{"root": "."}]}


def test_an_empty_tree_is_said_to_be_so(work, cli):
    assert cli("init").status == 2
    assert list(work.iterdir()) == []
