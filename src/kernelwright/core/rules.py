"""The explanation of each diagnostic code, from the `rules.toml` of the package that reports it."""

from functools import cache
from typing import NamedTuple

from kernelwright.core.diagnostics import UsageError, did_you_mean
from kernelwright.core.documents import parse_toml
from kernelwright.core.inputs import decode, package_path

PACKAGES = ("core", "cxx", "scan", "ops", "trace", "matrix", "ptx", "check")


class Rule(NamedTuple):
    code: str
    package: str
    summary: str
    reason: str
    example: str


@cache
def all_rules() -> tuple[Rule, ...]:
    """Two tools may use one code, each with its own explanation."""
    rules = []
    for package in PACKAGES:
        path = package_path(package, "rules.toml")
        with open(path, "rb") as file:
            table = parse_toml(decode(path, file.read()))
        for code, entry in sorted(table.items()):
            texts = (entry[part].strip("\n") for part in ("summary", "reason", "example"))
            rules.append(Rule(code, package, *texts))
    return tuple(rules)


def rules_called(code: str) -> list[Rule]:
    if rules := [rule for rule in all_rules() if rule.code == code]:
        return rules
    advice = did_you_mean(code, (rule.code for rule in all_rules())) or "`kernelwright explain` lists them"
    raise UsageError(f"no rule is called `{code}`; {advice}")
