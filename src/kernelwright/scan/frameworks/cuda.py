"""Plain CUDA and HIP: every definition of a `__global__` function."""

from collections.abc import Iterator

from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.model import Signature


class Cuda(Dialect):
    name = "cuda"
    keywords = frozenset(["__global__"])

    def read_function(self, function: Signature) -> Iterator[Finding]:
        if function.is_definition:
            scope, _, name = function.name.rpartition("::")
            yield self.kernel(
                function, name, scope=scope, backend="GPU", function=function.name, signature=function
            )
