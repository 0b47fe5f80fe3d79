"""What the machine's C or C++ compiler assumes: its target, and where it looks for headers."""

import os
import re
from functools import cache
from typing import NamedTuple

from kernelwright.core.diagnostics import UsageError

_COMMANDS = {"c": ("CC", "cc", "gcc", "clang"), "c++": ("CXX", "c++", "g++", "clang++")}


class Compiler(NamedTuple):
    target: str  # Such as `x86_64-linux-gnu`; empty if the compiler does not say.
    include_folders: tuple[str, ...]  # In the order searched.


def compiler_command(language: str = "c") -> list[str]:
    """The words that start the compiler: `CC` or `CXX` if set, else the first usual name on `PATH`."""
    variable, *names = _COMMANDS[language]
    if named := os.environ.get(variable, "").strip():
        if os.path.isfile(named):
            return [named]
        import shlex

        try:
            return shlex.split(named)
        except ValueError as failure:
            raise UsageError(f"cannot read the command in `{variable}`: {failure}") from None
    for name in names:
        for folder in os.get_exec_path():
            if os.access(path := os.path.join(folder, name), os.X_OK):
                return [path]
    raise UsageError(f"no {language.upper()} compiler is on `PATH`; install one, or name it in `{variable}`")


def describe_compiler(language: str) -> Compiler:
    return _ask(tuple(compiler_command(language)), language)


@cache
def _ask(command: tuple[str, ...], language: str) -> Compiler:
    import subprocess

    words = [*command, "-x", language, "-E", "-v", "-"]
    try:
        # In another locale the lines around the list are translated.
        answer = subprocess.run(words, input=b"", capture_output=True, env=os.environ | {"LC_ALL": "C"})
    except OSError as failure:
        raise UsageError(f"cannot run the compiler `{command[0]}`: {failure.strerror}") from None
    text = os.fsdecode(answer.stderr)
    listing = text.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
    if answer.returncode or not listing:
        last_line = text.strip().rpartition("\n")[2]
        raise UsageError(f"`{' '.join(words)}` does not list its include folders: {last_line}")
    folders = [line.strip() for line in listing.splitlines() if line.strip() and not line.endswith(")")]
    target = re.search(r"(?m)^Target: (\S+)", text)
    return Compiler(target[1] if target else "", tuple(folders))
