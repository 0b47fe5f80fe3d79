"""YAML test matrices: expanding them to binary records, and checking, comparing and shrinking them."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.matrix.data_files import read_data as read_data
    from kernelwright.matrix.loading import check as check
    from kernelwright.matrix.loading import expand as expand
    from kernelwright.matrix.records import Records as Records
    from kernelwright.matrix.suite import SuiteOptions as SuiteOptions
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "data_files": ["read_data"],
            "loading": ["check", "expand"],
            "records": ["Records"],
            "suite": ["SuiteOptions"],
        },
    )
