import json
import tomllib

import jsonschema
import pytest

from kernelwright.cli import TOOLS, verbs_of
from kernelwright.cli.project.keys import keys_of, project_verbs

EXPAND = '[[matrix.expand]]\nsuite = "s.yaml"\noutput = "a"\n'


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("[matirx]\n", 2, "did you mean `matrix`?"),
        ('[matrix]\nsuit = "a"\n', 3, "did you mean `suite`?"),
        ("[[matrix.expnad]]\n", 2, "did you mean `expand`?"),
        (f'{EXPAND}[[matrix.expand]]\nsuite = "s.yaml"\nouput = "b"\n', 7, "did you mean `output`?"),
        ('[[scan.list]]\nroot = "."\noutput = "a"\nformat = "htm"\n', 5, "did you mean `html`?"),
        ('[[matrix.expand]]\nsuite = "s.yaml"\n', 2, "needs `output`"),
        ('[[matrix.expand]]\noutput = "a"\n', 2, "needs `suite`"),
        (f"{EXPAND}max-records = 0\n", 2, "not a positive integer"),
        (f"{EXPAND}include = [{{}}]\n", 5, "must be a string or a list of strings"),
        (f"{EXPAND}{EXPAND}", 5, "two tables both write `a`"),
        ('[check]\nstrict = "yes"\n', 3, "must be `true` or `false`"),
        ('[[trace.record]]\ncommand = ["touch", "ran"]\n', 2, "neither generates nor checks"),
        ("matrix = 1\n", 2, "must be a table"),
        (EXPAND, 2, "cannot read `s.yaml`"),
    ],
)
def test_a_fault_is_shown_with_its_line(write, cli, text, line, message):
    write("kernelwright.toml", f"version = 1\n{text}")
    result = cli("generate")
    assert result.status == 1
    assert result.err.startswith(f"kernelwright.toml:{line}:")
    assert message in result.err


def test_a_later_format_is_refused(write, cli):
    write("kernelwright.toml", "version = 2\n[future]\n")
    assert "format version 2 is newer" in cli("generate").err


def test_a_missing_file_points_to_init(work, cli):
    result = cli("generate", ".")
    assert (result.status, "kernelwright init" in result.err) == (2, True)


def test_a_file_as_windows_saves_it_gives_the_same_outputs(miniblas, cli):
    cli("generate")
    config = miniblas / "kernelwright.toml"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("generate", "--check").status == 0


def test_a_value_is_never_taken_for_an_option(miniblas, cli):
    (miniblas / "tests/suite.yaml").rename("--check")
    (miniblas / "kernelwright.toml").write_text(
        'version = 1\n[[matrix.expand]]\nsuite = "--check"\ninclude = "tests"\noutput = "@out"\n'
    )
    assert cli("generate").status == 0
    assert (miniblas / "@out").stat().st_size


@pytest.mark.parametrize("tool", TOOLS)
def test_no_required_key_is_hidden_by_a_verb(tool):
    hidden = {
        (verb, name)
        for verb in project_verbs(tool)
        for name, key in keys_of((tool, verb)).items()
        if key.is_required and name in verbs_of(tool)
    }
    assert hidden <= {("shard", "shard")}


def test_the_schema_accepts_the_example_and_refuses_a_misspelt_key(miniblas, cli):
    schema = json.loads(cli("schema").out)
    project = tomllib.loads((miniblas / "kernelwright.toml").read_text())
    jsonschema.validate(project, schema)
    project["matrix"]["expand"][0]["ouput"] = "a"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(project, schema)
