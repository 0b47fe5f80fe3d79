"""`kernelwright init`."""

import contextlib
import json
import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from kernelwright.cli.project import FILE_NAME, VERSION
from kernelwright.cli.session import Session
from kernelwright.core.diagnostics import UsageError
from kernelwright.core.tables import printable

if TYPE_CHECKING:
    from kernelwright.cli.project.survey import Table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "root", nargs="?", default=".", metavar="ROOT", help="the tree (default: this folder)"
    )
    parser.add_argument("--print", action="store_true", help="print the file instead of writing it")


def run(options: Namespace, session: Session) -> None:
    from kernelwright.cli.project.survey import survey

    path = os.path.normpath(os.path.join(options.root, FILE_NAME))
    if not os.path.isdir(options.root):
        raise UsageError(f"`{options.root}` is not a folder")
    if os.path.lexists(path) and not options.print:
        raise UsageError(f"`{path}` exists; `--print` shows what would be written")
    with contextlib.chdir(options.root):
        tables = survey()
    if not tables:
        raise UsageError(
            f"`{options.root}` holds no kernels, operator YAML, C API, test matrix or PTX launch"
        )
    text = "\n".join([f"version = {VERSION}\n", *map(_toml, tables)])
    session.outputs.write(None if options.print else path, text)
    if not options.print:
        tools = ", ".join(dict.fromkeys(table.name.partition(".")[0] for table in tables if table.usable))
        session.say(f"wrote {path} for {tools or 'you to complete'}; next, run `kernelwright check`")


def _toml(table: "Table") -> str:
    # JSON's strings and lists are TOML's too.
    lines = [f"[[{table.name}]]" if "." in table.name else f"[{table.name}]"]
    lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.settings.items()]
    remarks = [f"# {printable(table.remark)}"] if table.remark else []
    return "\n".join([*remarks, *(line if table.usable else f"# {line}" for line in lines)]) + "\n"
