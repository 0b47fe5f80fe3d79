"""The styles of generated header, and the tracing macros that each expects in the sources."""

import os
import re
from collections.abc import Container
from typing import NamedTuple

from kernelwright.core.diagnostics import UsageError
from kernelwright.core.inputs import StrPath
from kernelwright.cxx.literals import is_identifier
from kernelwright.trace.reader import HeaderOptions

PLAIN = "plain"
HIP_CBSTR = "hip-cbstr"
HIP_PROF_STR = "hip-prof-str"
STYLES = (PLAIN, HIP_CBSTR, HIP_PROF_STR)

NO_LABEL = "NONE"
# What each style's enum of IDs has beside the functions.
BOUNDS = {PLAIN: (NO_LABEL, "LAST"), HIP_CBSTR: ("NUMBER", "ANY"), HIP_PROF_STR: (NO_LABEL, "FIRST", "LAST")}

# HIP declares the rest of its API in these, which its main header includes only through the output.
_HIP_MAIN_HEADER = "hip_runtime_api.h"
_HIP_COMPANIONS = ("hip/hip_deprecated.h", "hip/amd_detail/amd_hip_gl_interop.h")
# As in HIP's build: the `_spt` variants have no IDs, and are traced as the functions they stand for.
_HIP_WITHOUT_VARIANTS = "HIP_INCLUDE_HIP_HIP_RUNTIME_PT_API_H=1"
# Under its build's own flags, the main header would include the output of the run before.
_HIP_WITHOUT_OUTPUT = "USE_PROF_API=0"


class Macros(NamedTuple):
    pattern: str  # Matches the whole of each name.
    marker: str  # Is in each name, so a file without it need not be read further.


# The label of `HIP_INIT_API_INTERNAL` is not its first argument; only other macros call it.
_HIP_MACROS = Macros(r"HIP_INIT(?:_SPECIAL)?(?:_CB)?_API|HIP_INIT_API_(?!INTERNAL\b)\w+", "HIP_INIT")


def macros_of(style: str | None, header: StrPath, options: HeaderOptions, macro: str | None) -> Macros:
    """Without a style, those of both of HIP's."""
    if style is not None and style not in STYLES:
        raise UsageError(f"the style must be one of {', '.join(STYLES)}, not `{style}`")
    if style == PLAIN:
        name = plain_macro(header, options, macro)
        return Macros(name, name)
    if macro is not None:
        raise UsageError("`--macro` is for `--style plain`; HIP's styles have macros of their own")
    return _HIP_MACROS


def label_of(name: str, style: str, functions: Container[str]) -> str:
    """What a function's ID ends with, and so what HIP's macros call the function."""
    label = name
    while label in BOUNDS[style] or (label != name and label in functions):
        label += "_"
    return label


def plain_stem(header: StrPath, options: HeaderOptions) -> str:
    """What the plain style's names start with: the first prefix, or else the header's name."""
    word = options.prefixes[0] if options.prefixes else os.path.basename(header).partition(".")[0]
    stem = re.sub(r"\W", "_", word, flags=re.ASCII).strip("_")
    return stem if is_identifier(stem) else f"api{stem}"


def plain_macro(header: StrPath, options: HeaderOptions, macro: str | None) -> str:
    if macro is not None and not is_identifier(macro):
        raise UsageError(f"`{macro}` cannot be the name of a macro")
    return macro or f"{plain_stem(header, options).upper()}_TRACE"


def as_hip_builds(header: StrPath, options: HeaderOptions) -> HeaderOptions:
    """For HIP's main header, adds two macros and the companions that the include folders hold."""
    if os.path.basename(header) != _HIP_MAIN_HEADER:
        return options
    folders = [os.path.dirname(os.path.dirname(header)), *options.include]
    also = list(options.also)
    for companion in _HIP_COMPANIONS:
        paths = [os.path.join(folder, companion) for folder in folders]
        if os.path.basename(companion) not in map(os.path.basename, also):
            also += [path for path in paths if os.path.isfile(path)][:1]
    return options._replace(also=also, define=[_HIP_WITHOUT_VARIANTS, *options.define, _HIP_WITHOUT_OUTPUT])
