"""What a framework's reader implements, and what the engine hands it.

A dialect names the macros and keywords that interest it. The engine finds their uses, whether
written out or reached through the tree's own macros, and reads each once for every set of builds
in which it differs. A dialect never sees comments, directives, or a macro that the tree defines.

    class Example(Dialect):
        name = "example"
        calls = frozenset(["REGISTER"])

        def read_call(self, call):
            name, backend, *types = call.arguments
            yield self.kernel(call, name, backend=backend, dtypes=canonical_dtypes(types))

To add one, list it in `scan.frameworks.BUILT_IN`. Every scan imports every dialect, so a module
should import little, and compile no large pattern, until a call of its own turns up.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from kernelwright.core.diagnostics import Diagnostic
from kernelwright.scan.model import Kernel, Signature

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call, Statement
    from kernelwright.scan.tree import Tree

Finding = Kernel | Diagnostic


class Dialect:
    """One framework's way of registering kernels.

    The `read_` methods may run in another process, and their results are cached for each file, so
    they must depend on their argument alone. Kernels that differ only in `when` are merged. To give
    up on one call, raise `cxx.limits.SourceError`: it is reported at the call, and the scan goes on.
    """

    name: str
    # Names whose uses go to `read_call`: `NAME(...)`, or `NAME<...>` for those also in `templates`.
    calls: frozenset[str] = frozenset()
    templates: frozenset[str] = frozenset()
    # Words, such as `__global__`: a function whose head holds one goes to `read_function`.
    keywords: frozenset[str] = frozenset()
    # Further names that are never expanded, even in the framework's own tree, such as `TORCH_FN`.
    reserved: frozenset[str] = frozenset()
    # How other macros that may register start, such as `TORCH_LIBRARY_`. A call of one that the tree does
    # not define is reported.
    stems: tuple[str, ...] = ()
    # `#define` lines for what the framework's headers define, used where the tree does not.
    defaults: str = ""
    # Whatever else decides the results, such as the text of a user's file. Part of the cache's key.
    fingerprint: str = ""

    def read_call(self, call: "Call") -> Iterable[Finding]:
        """The kernels, records and faults of one variant of one call."""
        return ()

    def read_function(self, function: Signature) -> Iterable[Finding]:
        """The same for one variant of a declaration or definition that holds a keyword."""
        return ()

    def link(self, found: Sequence[Kernel], tree: "Tree") -> Iterable[Finding]:
        """Join what different files say. `found` is all that this dialect read, by file and place.

        It runs on every scan, even from the cache, so it should cost little for each kernel. The
        tree offers `declarations(file, name)`, `included_by(file)` and `span(kernel)`.
        """
        return found

    def kernel(self, at: "Call | Statement | Signature", name: str, **fields: Any) -> Kernel:
        """A kernel of this dialect, with the place and condition of `at`."""
        return Kernel(self.name, name, at.file, at.line, at.column, at.when, **fields)
