"""From a C library's header to stable IDs, tracing callbacks and recordings of its calls."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.trace.diff import ApiDiff as ApiDiff
    from kernelwright.trace.diff import diff_headers as diff_headers
    from kernelwright.trace.headers.generate import GeneratedHeader as GeneratedHeader
    from kernelwright.trace.headers.generate import generate_header as generate_header
    from kernelwright.trace.model import Api as Api
    from kernelwright.trace.patch import Patch as Patch
    from kernelwright.trace.patch import plan_patch as plan_patch
    from kernelwright.trace.reader import read_api as read_api
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "diff": ["ApiDiff", "diff_headers"],
            "headers.generate": ["GeneratedHeader", "generate_header"],
            "model": ["Api"],
            "patch": ["Patch", "plan_patch"],
            "reader": ["read_api"],
        },
    )
