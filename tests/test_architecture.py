"""What holds for the package as a whole."""

import ast
from pathlib import Path

import pytest

import kernelwright
from kernelwright.cli import TOOLS
from kernelwright.core.rules import all_rules

PACKAGE = Path(kernelwright.__file__).parent
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8")) for path in sorted(PACKAGE.rglob("*.py"))
}
LAYERS = {"core": 0, "cxx": 1, **dict.fromkeys(TOOLS, 2), "check": 3, "cli": 4}


def owner(parts):
    """A dialect's data belongs to its tool."""
    parts = parts[1:] if parts[:1] == ("dialects",) else parts
    return parts[0] if parts and parts[0] in LAYERS else None


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    wrong = [
        f"{path} imports {name}"
        for path, tree in TREES.items()
        for name in imported(tree)
        if name.startswith("kernelwright.")
        and (importer := owner(path.parts))
        and (target := owner(tuple(name.split(".")[1:]))) not in (None, importer)
        and LAYERS[target] >= LAYERS[importer]
    ]
    assert wrong == []


def calls(names):
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names:
                yield path, node


def test_no_text_is_run_as_code():
    assert [str(path) for path, _ in calls({"eval", "exec", "compile"})] == []


def test_every_code_is_explained():
    reported = {
        call.args[0].value
        for _, call in calls({"error", "warning", "note"})
        if call.args and isinstance(call.args[0], ast.Constant)
    }
    assert reported - {rule.code for rule in all_rules()} == set()


def test_every_explained_code_is_reported():
    words = {
        node.value for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.Constant)
    }
    assert {rule.code for rule in all_rules()} - words == set()


@pytest.mark.parametrize("tool", TOOLS)
def test_every_public_name_resolves(tool):
    package = __import__(f"kernelwright.{tool}", fromlist=["__all__"])
    typed = {name.rpartition(".")[2] for name in imported(TREES[Path(tool, "__init__.py")])}
    assert set(package.__all__) == typed - {"TYPE_CHECKING", "lazy_exports"}
    assert not [name for name in package.__all__ if isinstance(getattr(package, name), type(package))]
