"""Reading C++ text in tests, and asking gcc the same question."""

import re
import subprocess

from kernelwright.cxx.headers import Headers
from kernelwright.cxx.lexer import spellings
from kernelwright.cxx.outline import Outline
from kernelwright.cxx.preprocessor import Environment, Preprocessor

BOUNDARY = "next_sample"


def preprocessor(text, headers=None, **options):
    """A file with `text`, which can include `headers`, a mapping from names to texts."""
    outlines = {name: Outline(content) for name, content in (headers or {}).items()}

    def resolve(_, include):
        return include[1:] if include[1:] in outlines else None

    index = Headers(
        {name: outline.macro_lines() for name, outline in outlines.items()},
        {name: [include[1:] for _, include in outline.includes()] for name, outline in outlines.items()},
        resolve,
        outlines.__getitem__,
    )
    return Preprocessor("main.cc", Outline(text), Environment(index, **options))


def gcc_tokens(gcc, samples, *options):
    """The tokens that gcc makes of each sample, or `None` where it reports an error. One run does all."""
    text = "".join(f'#line 1 "sample{i}"\n{sample}\n{BOUNDARY}\n' for i, sample in enumerate(samples))
    command = [
        gcc,
        "-E",
        "-P",
        "-w",
        "-undef",
        "-ftrack-macro-expansion=0",
        "-std=gnu++20",
        "-xc++",
        *options,
        "-",
    ]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    refused = {int(number) for number in re.findall(r"^sample(\d+):.*error", result.stderr, re.MULTILINE)}
    parts = result.stdout.split(BOUNDARY)[:-1]
    assert len(parts) == len(samples), result.stderr
    return [None if i in refused else spellings(part) for i, part in enumerate(parts)]
