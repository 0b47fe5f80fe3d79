"""YAML test matrices: expanding them to binary records, and checking, comparing and shrinking them."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.matrix.comparison import Difference as Difference
    from kernelwright.matrix.comparison import diff as diff
    from kernelwright.matrix.counting import TestName as TestName
    from kernelwright.matrix.counting import count_by as count_by
    from kernelwright.matrix.data_files import read_data as read_data
    from kernelwright.matrix.launcher import launcher_script as launcher_script
    from kernelwright.matrix.listing import show as show
    from kernelwright.matrix.loading import check as check
    from kernelwright.matrix.loading import expand as expand
    from kernelwright.matrix.records import Records as Records
    from kernelwright.matrix.reduction import Reduction as Reduction
    from kernelwright.matrix.reduction import reduce as reduce
    from kernelwright.matrix.struct_checks import check_struct as check_struct
    from kernelwright.matrix.struct_emitter import struct_header as struct_header
    from kernelwright.matrix.suite import SuiteOptions as SuiteOptions
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "comparison": ["Difference", "diff"],
            "counting": ["TestName", "count_by"],
            "data_files": ["read_data"],
            "launcher": ["launcher_script"],
            "listing": ["show"],
            "loading": ["check", "expand"],
            "records": ["Records"],
            "reduction": ["Reduction", "reduce"],
            "struct_checks": ["check_struct"],
            "struct_emitter": ["struct_header"],
            "suite": ["SuiteOptions"],
        },
    )
