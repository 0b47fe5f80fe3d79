"""`kernelwright completion`: a static script, so that pressing Tab starts no Python."""

from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from kernelwright.cli import COMMANDS, TOOLS, verbs_of
from kernelwright.cli.options import add_output
from kernelwright.cli.parser import parser_of
from kernelwright.cli.session import Session


class Completions(NamedTuple):
    """What may follow one command."""

    command: tuple[str, ...]
    options: dict[str, list[str]]  # Each with its choices, if it has any.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="the shell that will load the script")
    add_output(parser, "the script")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.core.templates import render_template

    verbs = {tool: list(verbs_of(tool)) for tool in TOOLS}
    commands: list[tuple[str, ...]] = [(name,) for name in COMMANDS]
    commands += [(tool, verb) for tool in TOOLS for verb in verbs[tool]]
    script = render_template(
        f"cli/templates/completion.{'fish' if options.shell == 'fish' else 'bash'}.j2",
        shell=options.shell,
        first_words=[*TOOLS, *COMMANDS],
        verbs=verbs,
        completions=[_completions(command) for command in commands],
    )
    session.write(script)


def _completions(command: tuple[str, ...]) -> Completions:
    options = {
        name: [str(choice) for choice in action.choices or ()]
        for action in parser_of(command).actions
        for name in action.option_strings
        if name.startswith("--")
    }
    return Completions(command, options)
