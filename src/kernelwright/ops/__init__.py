"""Operator definitions: generated tables, and checks of the YAML. See docs/ops.md."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.ops.catalog import Catalog as Catalog
    from kernelwright.ops.catalog import read_catalog as read_catalog
    from kernelwright.ops.checks import check as check
    from kernelwright.ops.descriptions import describe as describe
    from kernelwright.ops.extra_table import ExtraInfo as ExtraInfo
    from kernelwright.ops.extra_table import extra_info as extra_info
    from kernelwright.ops.fields import json_schema as json_schema
    from kernelwright.ops.model import Operator as Operator
    from kernelwright.ops.pytorch.schema import Schema as Schema
    from kernelwright.ops.pytorch.schema import SchemaError as SchemaError
    from kernelwright.ops.pytorch.schema import parse_schema as parse_schema
    from kernelwright.ops.signatures import kernel_signature as kernel_signature
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "catalog": ["Catalog", "read_catalog"],
            "checks": ["check"],
            "descriptions": ["describe"],
            "extra_table": ["ExtraInfo", "extra_info"],
            "fields": ["json_schema"],
            "model": ["Operator"],
            "signatures": ["kernel_signature"],
            "pytorch.schema": ["Schema", "SchemaError", "parse_schema"],
        },
    )
