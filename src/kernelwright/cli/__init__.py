"""The `kernelwright` command. Until a verb is chosen it imports nothing, not even argparse."""

import os
import sys

from kernelwright import __version__

TOOLS = {
    "scan": "list a tree's kernels, with their backends, dtypes and conditions",
    "ops": "generate operator tables, and check schemas against their code",
    "trace": "generate API tracing from a C header, and record a program's calls",
    "matrix": "expand, check and shrink YAML test matrices",
    "ptx": "specialise PTX kernels to their launch, and verify them",
}
COMMANDS = {
    "generate": "write each stale output that kernelwright.toml names",
    "check": "run every check that applies to a project",
    "init": "write the kernelwright.toml that fits a tree",
    "explain": "give the reason for a rule, and an example",
    "schema": "print the JSON Schema of kernelwright.toml",
    "completion": "print a completion script for bash, zsh or fish",
}
_OPTIONS = {
    "--cmake-dir": "print the folder of the CMake package",
    "--version": "print the version",
    "-h, --help": "show this help; after a command, that command's",
}
_HELP = ("-h", "--help")

EXIT_FAULTS = 1
EXIT_USAGE = 2
EXIT_BUG = 70


def entry_point() -> None:
    """The process: `main`, with the signals and the exit that a short-lived command wants."""
    import gc

    # Models have no cycles and live to the end, so collecting is mostly wasted time.
    gc.set_threshold(1_000_000, 50, 50)
    status = main(sys.argv[1:], own_process=True)
    gc.freeze()  # Spares the last collection at exit.
    sys.exit(status)


def main(arguments: list[str], *, own_process: bool = False) -> int:
    """Run one command line, and return its exit status."""
    first, *rest = arguments or [""]
    if first == "--version":
        print(f"kernelwright {__version__}")
        return 0
    if first == "--cmake-dir":
        print(os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "cmake"))
        return 0
    if first in COMMANDS:
        return _run([first], rest, own_process)
    if first not in TOOLS:
        sections = {"tools": TOOLS, "commands": COMMANDS, "options": _OPTIONS}
        about = "The build-time toolchain for GPU kernel libraries."
        return _explain_choice("kernelwright", about, sections, first)
    verb, *rest = rest or [""]
    if verb not in verbs_of(first):
        return _explain_choice(f"kernelwright {first}", TOOLS[first], {"commands": verbs_of(first)}, verb)
    return _run([first, verb], rest, own_process)


def verbs_of(tool: str) -> dict[str, str]:
    """Each verb of a tool, with its line of help."""
    verbs: dict[str, str] = __import__(f"{__name__}.{tool}", fromlist=["VERBS"]).VERBS
    return verbs


def _run(command: list[str], arguments: list[str], own_process: bool) -> int:
    from kernelwright.cli.running import run_command

    return run_command(command, arguments, own_process)


def _explain_choice(program: str, about: str, sections: dict[str, dict[str, str]], word: str) -> int:
    """Show the help that was asked for, or say that `word` is none of the choices."""
    if word and word not in _HELP:
        from kernelwright.core.diagnostics import did_you_mean

        choices = [name for section in sections.values() for name in section]
        advice = did_you_mean(word, choices) or f"see `{program} --help`"
        print(f"{program}: error: unknown command `{word}`; {advice}", file=sys.stderr)
        return EXIT_USAGE
    lines = [f"usage: {program} COMMAND ...", "", about]
    for title, section in sections.items():
        lines += ["", f"{title}:", *(f"  {name:16}{text}" for name, text in section.items())]
    print("\n".join(lines), file=sys.stdout if word else sys.stderr)
    return 0 if word else EXIT_USAGE
