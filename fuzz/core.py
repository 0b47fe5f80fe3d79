"""Fuzz the YAML loader, kernelwright.toml and baselines."""

import tempfile
from pathlib import Path

from harness import REPOSITORY, Target, main

from kernelwright.cli.project.config import read_project
from kernelwright.core import yaml
from kernelwright.core.baseline import baseline_text, new_findings
from kernelwright.core.diagnostics import warning
from kernelwright.core.inputs import decode
from kernelwright.core.source import Span

MINIBLAS = REPOSITORY / "examples/miniblas"
FINDINGS = [warning("unknown-key", "", Span("a.yaml", text="key: 1"))]


def visit(node: yaml.Node) -> None:
    assert node.span.line >= 1
    if isinstance(node, yaml.Scalar):
        assert isinstance(node.value, yaml.Value)
    elif isinstance(node, yaml.Sequence):
        for item in node.items:
            visit(item)
    else:
        for _, value in node.merged().values():
            visit(value)


def read_yaml(data: bytes) -> None:
    for document in yaml.load_all(decode("fuzz.yaml", data)):
        visit(document)


with tempfile.NamedTemporaryFile() as scratch:

    def saved(data: bytes) -> str:
        Path(scratch.name).write_bytes(data)
        return scratch.name

    main(
        {
            "yaml": Target(read_yaml, [path.read_bytes() for path in sorted(MINIBLAS.glob("*/*.yaml"))]),
            "project": Target(
                lambda data: read_project(saved(data)), [(MINIBLAS / "kernelwright.toml").read_bytes()]
            ),
            "baseline": Target(
                lambda data: new_findings(FINDINGS, saved(data)), [baseline_text(FINDINGS, "b").encode()]
            ),
        }
    )
