"""Paddle and its device plugins: `PD_REGISTER_KERNEL` and its kin."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from kernelwright.core.diagnostics import warning
from kernelwright.cxx.limits import SourceError
from kernelwright.dialects.scan import paddle
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.dtypes import canonical_dtype, canonical_dtypes, is_known_dtype
from kernelwright.scan.frameworks.paddle_functions import attach_signatures
from kernelwright.scan.frameworks.paddle_missing import missing_declarations
from kernelwright.scan.model import ALL_BACKEND, ALL_BACKEND_EXCEPT_CUSTOM, ALL_DTYPE, Kernel

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call
    from kernelwright.cxx.outline import Outline
    from kernelwright.scan.tree import Tree


class Paddle(Dialect):
    name = "paddle"
    calls = frozenset(paddle.MACROS)
    stems = ("PD_REGISTER_KERNEL_", "PD_REGISTER_PLUGIN_KERNEL_")
    defaults = paddle.DEFAULTS

    def read_call(self, call: "Call") -> Iterable[Finding]:
        roles, arguments = paddle.MACROS[call.name], call.arguments
        if "backend" not in roles:
            backend = ALL_BACKEND_EXCEPT_CUSTOM if call.name.endswith("EXCEPT_CUSTOM") else ALL_BACKEND
            roles, arguments = ("name", "backend", *roles[1:]), [*arguments[:1], backend, *arguments[1:]]
        typed = roles[-1] == "dtypes"
        if len(arguments) < 4 + typed or (len(arguments) > 4 == len(roles) and "<" not in arguments[3]):
            wanted = ", ".join(paddle.MACROS[call.name]).replace("ignored", "dtype")
            raise SourceError(f"`{call.name}` takes ({wanted}), not {len(call.arguments)} argument(s)")
        name, backend, layout, function = arguments[:4]
        if "" in arguments or not name.isidentifier():
            raise SourceError(f"`{call.name}` has an empty argument, or a kernel name that is no identifier")
        if len(roles) == 4:
            function = ",".join(arguments[3:])
        dtypes, known = _read_dtypes(tuple(arguments[4:])) if typed else ((ALL_DTYPE,), True)
        kernel = Kernel(
            self.name, name, call.file, call.line, call.column, call.when,
            _scope(call.source.path, call.file), backend, layout, "".join(function.split()), dtypes,
            {"macro": call.name},
        )  # fmt: skip
        return (kernel,) if known else _with_aliases_resolved(kernel, call)

    def link(self, found: Sequence[Kernel], tree: "Tree") -> Iterable[Finding]:
        if tree.wants_signatures:
            return attach_signatures(found, tree)
        return [*found, *missing_declarations(found, tree)]


@lru_cache(maxsize=4096)
def _read_dtypes(spellings: tuple[str, ...]) -> tuple[tuple[str, ...], bool]:
    dtypes = canonical_dtypes(spellings)
    return dtypes, all(map(is_known_dtype, dtypes))


@lru_cache(maxsize=1)
def _scope(path: str, file: str) -> str:
    _, inside, below = path.rpartition("/phi/kernels/")
    folder = (below if inside else file).partition("/")[0]
    return folder if folder in paddle.SCOPES else "main"


@lru_cache(maxsize=1)
def _aliases(outline: "Outline") -> dict[str, list[tuple[int, str]]]:
    """The offset and meaning of each `using` and `typedef` of a file, by name, the last first."""
    pattern = r"\busing\s+(\w+)\s*=\s*([^;#]{1,200});|\btypedef\s+([^;#]{1,200}?)\s*\b(\w+)\s*;"
    aliases: dict[str, list[tuple[int, str]]] = {}
    for match in reversed(list(re.finditer(pattern, outline.text))):
        if outline.is_code(match.start()):
            aliases.setdefault(match[1] or match[4], []).append((match.start(), match[2] or match[3]))
    return aliases


def _with_aliases_resolved(kernel: Kernel, call: "Call") -> Iterator[Finding]:
    """Follow the file's aliases, and report the types that are still unknown."""
    from kernelwright.cxx.variants import Builds, variants

    source = call.source

    def resolve(dtype: str, builds: Builds, before: int = call.offset) -> str:
        if not is_known_dtype(dtype):
            for offset, meaning in _aliases(source.outline).get(dtype.rpartition("::")[2], ()):
                if offset < before and builds.meet(source.condition_at(offset)):
                    return resolve(canonical_dtype(source.expand(meaning, offset, builds)), builds, offset)
        return dtype

    found = variants(
        call.condition, lambda builds: canonical_dtypes(resolve(d, builds) for d in kernel.dtypes)
    )
    for dtypes, builds in found.items():
        yield kernel._replace(dtypes=dtypes, when=str(builds))
        for dtype in dtypes:
            if not is_known_dtype(dtype):
                yield warning("unknown-dtype", f"`{kernel.name}` has the unknown type `{dtype}`", call.span)
