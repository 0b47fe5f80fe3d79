"""Element types: the canonical name of each, and how frameworks spell it, without namespaces.

This is Python and not TOML because every scan needs it, and a TOML parser is slow to import.
"""

SPELLINGS: dict[str, tuple[str, ...]] = {
    "bool": (),
    "int4": ("Int4x2",),
    "uint4": ("UInt4x2",),
    "int8": ("int8_t", "signed char"),
    "uint8": ("uint8_t", "unsigned char"),
    "int16": ("int16_t", "short"),
    "uint16": ("uint16_t", "unsigned short"),
    "int32": ("int32_t", "int"),
    "uint32": ("uint32_t", "unsigned", "unsigned int"),
    "int64": ("int64_t", "long long"),
    "uint64": ("uint64_t", "unsigned long long"),
    "float8_e4m3fn": ("Float8E4M3FN", "Float8_e4m3fn"),
    "float8_e4m3fnuz": ("Float8E4M3FNUZ", "Float8_e4m3fnuz"),
    "float8_e4m3b11fnuz": (),
    "float8_e5m2": ("Float8E5M2", "Float8_e5m2"),
    "float8_e5m2fnuz": ("Float8E5M2FNUZ", "Float8_e5m2fnuz"),
    "float16": ("half", "__half", "Half", "MLFloat16", "_Float16"),
    "bfloat16": ("BFloat16", "__nv_bfloat16", "nv_bfloat16", "hip_bfloat16", "__hip_bfloat16"),
    "float32": ("float", "float_t"),
    "float64": ("double", "double_t"),
    "complex64": ("complex<float>",),
    "complex128": ("complex<double>",),
    "qint8": (),
    "quint8": (),
    "qint16": (),
    "quint16": (),
    "qint32": (),
    "string": ("pstring", "tstring"),
    "resource": ("ResourceHandle",),
    "variant": ("Variant",),
}

ORDER = tuple(SPELLINGS)  # For columns: by kind, then by size.
FLOATING = frozenset(name for name in SPELLINGS if "float" in name)
