"""What holds after an API's header, where its tracing header goes.

The compiler gives each answer, by reading the header again. What the first reading found, and a search
of the text, save that for nearly every API.
"""

import os
import re
from collections.abc import Sequence

from kernelwright.core.diagnostics import InputError
from kernelwright.core.inputs import read_bytes
from kernelwright.core.source import Source
from kernelwright.cxx.literals import is_identifier
from kernelwright.trace.reader import HeaderOptions, failing_checks, read_with_meanings
from kernelwright.trace.sites import Library

# As in `#define restricted __restrict`. A macro for one of these is not a macro for another name.
_KEYWORD = (
    r"_[_A-Z]\w*|void|char|short|int|long|float|double|(?:un)?signed|bool|const|volatile|restrict"
    r"|static|extern|inline|register|struct|union|enum"
)


class Surroundings:
    def __init__(self, header: Source, options: HeaderOptions, library: Library) -> None:
        self.header = header
        self._options = options
        self._library = library
        texts = [read_bytes(path) for path in library.meanings.files if os.path.isfile(path)]
        self._text = b"\n".join([header.text.encode(errors="surrogateescape"), *texts])
        self._defined = library.meanings.macros

    def may_define(self, name: str) -> bool:
        return name in self._defined

    def has_own_bool(self) -> bool:
        """Whether it declares what <stdbool.h> defines, and so cannot follow that header."""
        has_standard = any(path.endswith("/stdbool.h") for path in self._library.meanings.files)
        if has_standard or self._library.api.language != "c":
            return False
        # The words are common in comments, where they are seldom followed by these marks.
        is_spelt = re.search(rb"bool\s*;", self._text) or re.search(
            rb"false[\s=0]*,\s*true[\s=1]*}", self._text
        )
        return "bool" in self._defined or bool(is_spelt and self.failing([_claim("bool"), _claim("true")]))

    def macros(self, names: set[str]) -> dict[str, str]:
        """Those of `names` that the preprocessor replaces: by which name, or "" if by anything else."""
        suspects = sorted(names & self._defined)
        if not suspects:
            return {}
        meanings = read_with_meanings(self.header, self._options, names=suspects)[1].names
        replaced = {name: meanings.get(name, "") for name in suspects if meanings.get(name) != name}
        return {
            name: text if is_identifier(text) and not re.fullmatch(_KEYWORD, text) else ""
            for name, text in replaced.items()
        }

    def declared(self, names: set[str]) -> set[str]:
        """Those of `names` that the API declares, or defines as macros."""
        spelt = {function.name for function in self._library.api.functions} | self._defined
        # Our names start in a few ways, and the text is searched once for each.
        for start in {name[:8].encode() for name in names}:
            spelt.update(word.decode() for word in re.findall(re.escape(start) + rb"\w*", self._text))
        suspects = sorted(names & spelt)
        failed = self.failing([_claim(name) for name in suspects])
        return {suspects[index] for index in failed}

    def accepts(self, code: str) -> bool:
        """Whether the declarations in `code` compile. The API's headers are not included again."""
        try:
            return not self.failing([re.sub(r'(?m)^#include (?:"|<hip/).*', "", code)])
        except InputError:
            return False

    def failing(self, checks: Sequence[str]) -> set[int]:
        return failing_checks(self.header, self._options, checks) if checks else set()


def _claim(name: str) -> str:
    """Code that fails if `name` is in use. Only the names of our types are tags too."""
    tag = f"enum {name} {{ kernelwright_tag_{name} }};" if re.search("_(?:t_?|s)$", name) else ""
    return f"#ifdef {name}\n#error\n#else\nextern struct kernelwright_other {name}; {tag}\n#endif"
