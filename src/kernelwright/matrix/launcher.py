"""The script that stands in for a library's `LIB_gentest.py`."""

import os
import sys

from kernelwright.core.inputs import StrPath
from kernelwright.core.templates import render_template
from kernelwright.matrix.dialect import built_in_dialects, load_dialect


def launcher_script(dialect: StrPath) -> tuple[str, str]:
    """The name that the library's clients run, and the script's text. It must be made executable."""
    given = os.fspath(dialect)
    name = load_dialect(given).name
    spelling = given if given in built_in_dialects() else os.path.abspath(given)
    text = render_template(
        "matrix/templates/launcher.py.j2", dialect=ascii(spelling), python=ascii(sys.executable)
    )
    return f"{name}_gentest.py", text
