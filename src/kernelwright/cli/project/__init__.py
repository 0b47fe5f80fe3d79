"""`kernelwright.toml`, and running what it names.

A table of that file is a verb and its keys are that verb's options, so all of this sits on the verbs' own
parsers: a new option needs no code here.
"""

import os

from kernelwright.core.diagnostics import UsageError

FILE_NAME = "kernelwright.toml"
VERSION = 1


def find_file(project: str | None) -> str:
    """The file that is named, or the one in the folder that is named; else the nearest one upwards."""
    if project is not None:
        path = os.path.join(project, FILE_NAME) if os.path.isdir(project) else project
        if os.path.isfile(path):
            return os.path.normpath(path)
        raise UsageError(f"there is no `{path}`; `kernelwright init` writes one")
    folder = os.getcwd()
    while not os.path.isfile(path := os.path.join(folder, FILE_NAME)):
        if folder == os.path.dirname(folder):
            raise UsageError(f"no `{FILE_NAME}` is in this folder or above; `kernelwright init` writes one")
        folder = os.path.dirname(folder)
    return os.path.relpath(path)
