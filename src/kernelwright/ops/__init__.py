"""Operator definitions: generated tables, and checks of the YAML. See docs/ops.md."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.ops.extra_table import ExtraInfo as ExtraInfo
    from kernelwright.ops.extra_table import extra_info as extra_info
else:
    __getattr__ = lazy_exports(__name__, {"extra_table": ["ExtraInfo", "extra_info"]})
