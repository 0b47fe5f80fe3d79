"""Specialise, inspect and run PTX kernels."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.ptx.census import FunctionStats as FunctionStats
    from kernelwright.ptx.census import ModuleStats as ModuleStats
    from kernelwright.ptx.census import stats as stats
    from kernelwright.ptx.execution import Outcome as Outcome
    from kernelwright.ptx.execution import run as run
    from kernelwright.ptx.specializer.descriptors import Replacement as Replacement
    from kernelwright.ptx.specializer.descriptors import replace as replace
    from kernelwright.ptx.specializer.explain import Decision as Decision
    from kernelwright.ptx.specializer.runtime import Kernel as Kernel
    from kernelwright.ptx.specializer.runtime import Variant as Variant
    from kernelwright.ptx.specializer.specialization import Specialization as Specialization
    from kernelwright.ptx.specializer.specialization import specialize as specialize
    from kernelwright.ptx.syntax import Module as Module
    from kernelwright.ptx.syntax import parse_module as parse_module
    from kernelwright.ptx.syntax import read_module as read_module
    from kernelwright.ptx.verification import Verification as Verification
    from kernelwright.ptx.verification import verify as verify
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "census": ["FunctionStats", "ModuleStats", "stats"],
            "execution": ["Outcome", "run"],
            "verification": ["Verification", "verify"],
            "specializer.descriptors": ["Replacement", "replace"],
            "specializer.explain": ["Decision"],
            "specializer.runtime": ["Kernel", "Variant"],
            "specializer.specialization": ["Specialization", "specialize"],
            "syntax": ["Module", "parse_module", "read_module"],
        },
    )
