"""Each command's module, and the argument parser that it fills in."""

import argparse
import os
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from kernelwright.cli import COMMANDS, verbs_of
from kernelwright.core.diagnostics import UsageError, did_you_mean
from kernelwright.core.inputs import read_source

_HELP_WIDTH = 100


class Parser(argparse.ArgumentParser):
    """Raises `UsageError` instead of exiting, reads `@FILE`, and suggests options."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")

    @property
    def actions(self) -> list[argparse.Action]:
        return [action for action in self._actions if action.dest != "help"]

    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        arguments = _with_argument_files(arguments)
        options, unknown = self.parse_known_args(arguments)
        if unknown and not any(word.startswith("-") for word in unknown):
            # argparse fills optional positionals at the first chance, and misses those after an option.
            options, unknown = self.parse_known_intermixed_args(arguments)
        if unknown:
            names = [name for action in self.actions for name in action.option_strings]
            advice = did_you_mean(unknown[0].partition("=")[0], names)
            self.error(f"unknown argument `{unknown[0]}`" + (f"; {advice}" if advice else ""))
        return options


def module_of(command: Sequence[str]) -> ModuleType:
    """A command's module has `add_arguments(parser)` and `run(options, session)`."""
    return import_module(".".join(["kernelwright.cli", *command]).replace("-", "_"))


def parser_of(command: Sequence[str]) -> Parser:
    parser = Parser(
        prog=" ".join(["kernelwright", *command]),
        description=COMMANDS[command[0]] if len(command) == 1 else verbs_of(command[0])[command[1]],
        # Without a width, argparse imports shutil and three compressors to ask for the terminal's.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=32, width=_HELP_WIDTH),
        allow_abbrev=False,
    )
    module_of(command).add_arguments(parser)
    parser.add_argument(
        "--color", choices=["auto", "always", "never"], default="auto", help="colour messages"
    )
    return parser


def _with_argument_files(arguments: Sequence[str]) -> list[str]:
    """`@FILE` stands for the lines of FILE. What follows `--` belongs to another program."""
    expanded: list[str] = []
    for index, word in enumerate(arguments):
        if word == "--":
            return [*expanded, *arguments[index:]]
        if word.startswith("@") and not os.path.exists(word):
            expanded += [line for line in read_source(word[1:], strict=False).text.splitlines() if line]
        else:
            expanded.append(word)
    return expanded
