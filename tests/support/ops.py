"""Helpers of the ops tests."""

from pathlib import Path

DATA = Path(__file__).parent.parent / "ops/data"


def entry(name="foo", args="(Tensor x)", output="Tensor(out)", key="op", **more):
    """One definition's YAML. A further key's value is written as it is."""
    keys = {key: name, "args": args, "output": output} | more
    return "- " + "  ".join(f"{key} : {value}\n" for key, value in keys.items())


def loud(findings):
    return [finding for finding in findings if finding.severity != "note"]


def codes(findings):
    return [finding.code for finding in loud(findings)]


def marked(span):
    """The text that a span underlines."""
    return span.text[span.column - 1 :][: span.width]
