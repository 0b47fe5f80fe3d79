"""What TensorFlow's `TF_CALL_` macros pass on, as of TensorFlow 2.19, for trees that lack its headers."""

_INTEGRAL_NO_INT32 = "uint64 int64 uint32 uint16 int16 uint8 int8"
_INTEGRAL = f"{_INTEGRAL_NO_INT32} int32"
_FLOAT = "half bfloat16 float double"
_COMPLEX = "complex64 complex128"
_QUANTIZED = "qint8 quint8 qint32"
_NUMBER = f"{_INTEGRAL} {_FLOAT} {_COMPLEX}"
_FLOAT8 = "float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz"

# What follows `TF_CALL_`, and the types.
TYPE_CALLS = {
    **{name: name for name in f"{_NUMBER} {_QUANTIZED} {_FLOAT8} qint16 quint16 int4 uint4".split()},
    "bool": "bool",
    "string": "tstring",
    "tstring": "tstring",
    "resource": "ResourceHandle",
    "variant": "Variant",
    "INTEGRAL_TYPES_NO_INT32": _INTEGRAL_NO_INT32,
    "INTEGRAL_TYPES": _INTEGRAL,
    "FLOAT_TYPES": _FLOAT,
    "COMPLEX_TYPES": _COMPLEX,
    "QUANTIZED_TYPES": _QUANTIZED,
    "REAL_NUMBER_TYPES": f"{_INTEGRAL} {_FLOAT}",
    "REAL_NUMBER_TYPES_NO_BFLOAT16": f"{_INTEGRAL} half float double",
    "REAL_NUMBER_TYPES_NO_INT32": f"{_FLOAT} {_INTEGRAL_NO_INT32}",
    "NUMBER_TYPES": _NUMBER,
    "NUMBER_TYPES_NO_INT32": f"{_FLOAT} {_INTEGRAL_NO_INT32} {_COMPLEX}",
    "POD_TYPES": f"{_NUMBER} bool",
    "POD_STRING_TYPES": f"{_NUMBER} bool tstring",
    "ALL_TYPES": f"{_NUMBER} bool tstring ResourceHandle Variant",
    "GPU_NUMBER_TYPES": _FLOAT,
    "GPU_NUMBER_TYPES_NO_HALF": "float double",
    "GPU_ALL_TYPES": f"{_FLOAT} {_COMPLEX} bool",
    "SAVE_RESTORE_TYPES": f"{_INTEGRAL} half float double {_COMPLEX} {_QUANTIZED} bool tstring",
}
