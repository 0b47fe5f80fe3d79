"""A verb's options as keys of `kernelwright.toml`: their names, types and command-line words."""

import argparse
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from kernelwright.cli import verbs_of
from kernelwright.cli.parser import parser_of

Command = tuple[str, ...]
Role = Literal["generator", "check"]

# These describe one run, not the project.
_RUN_OPTIONS = {"check", "color", "depfile", "stamp", "update-baseline", "project"}
# A check's findings are filtered and shown together with the others', as `[check]` says.
_CHECK_OPTIONS = {"format", "output", "select", "ignore", "strict", "baseline"}
# In TOML, a key `header` under `[trace]` would be the table `[[trace.header]]`.
_RENAMED = {("trace", "header"): "input"}


class Key(NamedTuple):
    action: argparse.Action
    option: str | None  # None for a positional argument.

    @property
    def is_flag(self) -> bool:
        return self.action.nargs == 0

    @property
    def repeats(self) -> bool:
        return isinstance(self.action, argparse._AppendAction)

    @property
    def takes_list(self) -> bool:
        return self.repeats or self.action.nargs not in (None, "?", 0)

    @property
    def is_required(self) -> bool:
        # Standard input is no place for a project's input.
        return self.action.required or (self.option is None and self.action.default == "-")

    def objection(self, value: object) -> str | None:
        """What the value should be instead, if it does not fit."""
        if self.is_flag:
            return None if isinstance(value, bool) else "`true` or `false`"
        items = value if isinstance(value, list) and self.takes_list else [value]
        if not all(type(item) in (str, int, float) and "\0" not in str(item) for item in items):
            return "a string or a list of strings" if self.takes_list else "a string or a number"
        choices = [str(choice) for choice in self.action.choices or ()]
        if choices and not all(str(item) in choices for item in items):
            return "one of " + ", ".join(f"`{choice}`" for choice in choices)
        return None

    def words(self, value: object) -> list[str]:
        items = [str(item) for item in (value if isinstance(value, list) else [value])]
        if self.option is None:
            return items
        if self.is_flag:
            return [self.option] if value else []
        if self.repeats or not self.takes_list:
            return [f"{self.option}={item}" for item in items]
        return [self.option, *items]

    def schema(self) -> dict[str, Any]:
        item: dict[str, Any] = {"type": "boolean" if self.is_flag else ["string", "number"]}
        if self.action.choices:
            item = {"enum": list(self.action.choices)}
        shape = {"anyOf": [item, {"type": "array", "items": item}]} if self.takes_list else item
        return {"description": (self.action.help or "").replace("%%", "%")} | shape


@cache
def role_of(command: Command) -> Role | None:
    """None for a verb that a project cannot name, such as one that runs a program."""
    names = {action.dest for action in parser_of(command).actions}
    return "check" if "select" in names else "generator" if "depfile" in names else None


def project_verbs(tool: str) -> list[str]:
    return [verb for verb in verbs_of(tool) if role_of((tool, verb))]


@cache
def keys_of(command: Command) -> dict[str, Key]:
    keys = {}
    for action in parser_of(command).actions:
        option = next((name for name in action.option_strings if name.startswith("--")), None)
        name = (option or action.dest).removeprefix("--").replace("_", "-")
        keys[_RENAMED.get((command[0], name), name)] = Key(action, option)
    left_out = _RUN_OPTIONS
    if command == ("check",):
        left_out = left_out | {"format", "output"}
    elif role_of(command) == "check":
        left_out = left_out | _CHECK_OPTIONS
    return {name: key for name, key in keys.items() if name not in left_out}


def shared_keys(tool: str) -> dict[str, Key]:
    """What a tool's own table may set for all of its verbs."""
    keys: dict[str, Key] = {}
    for verb in project_verbs(tool):
        keys = keys_of((tool, verb)) | keys
    return {name: key for name, key in keys.items() if name not in ("output", "format", *verbs_of(tool))}


def arguments_of(command: Command, settings: Mapping[str, object]) -> Sequence[str]:
    """The command line. After `--`, no value is taken for an option or an argument file."""
    options: list[str] = []
    positionals: list[str] = []
    for name, key in keys_of(command).items():
        if name in settings:
            (options if key.option else positionals).extend(key.words(settings[name]))
    return [*options, "--", *positionals] if positionals else options
