"""From a C library's header to stable IDs, tracing callbacks and recordings of its calls."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.trace.model import Api as Api
    from kernelwright.trace.reader import read_api as read_api
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "model": ["Api"],
            "reader": ["read_api"],
        },
    )
