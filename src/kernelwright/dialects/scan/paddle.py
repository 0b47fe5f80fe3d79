"""Paddle's registration macros and the layout of its kernels folder."""

_TYPED = ("name", "backend", "layout", "function", "dtypes")
_ALL_DTYPES = ("name", "backend", "layout", "function")
_ALL_BACKENDS = ("name", "layout", "function")

# What each macro's arguments are. `dtypes` and `ignored` take all that remain.
MACROS = {
    "PD_REGISTER_KERNEL": _TYPED,
    "PD_REGISTER_BUILTIN_KERNEL": _TYPED,
    "PD_REGISTER_PLUGIN_KERNEL": _TYPED,
    "PD_REGISTER_STRUCT_KERNEL": _TYPED,
    "PD_CUSTOM_KERNEL_REGISTER": _TYPED,
    "PD_BUILD_PHI_KERNEL": _TYPED,
    "PD_REGISTER_KERNEL_FOR_ALL_DTYPE": _ALL_DTYPES,
    "PD_REGISTER_GENERAL_KERNEL": (*_ALL_DTYPES, "ignored"),
    "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE": _ALL_BACKENDS,
    "PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE_EXCEPT_CUSTOM": _ALL_BACKENDS,
}

# These register a class, which has no signature.
CLASS_MACROS = frozenset(["PD_REGISTER_STRUCT_KERNEL"])

DEFAULTS = """
#define CUDNN_VERSION_MIN(major, minor, patch) (CUDNN_VERSION >= (major) * 1000 + (minor) * 100 + (patch))
"""

KERNELS_FOLDER = "paddle/phi/kernels"
KERNEL_HEADER = "_kernel.h"

# Folders of the kernels folder that have a namespace of their own. Everything else is `main`.
SCOPES = ("fusion", "sparse", "strings", "legacy", "selected_rows")
# The blocks of the table of signatures, in order.
SIGNATURE_SCOPES = ("main", "fusion", "sparse", "strings")
# Whose function stands for a name that has several.
BACKEND_PREFERENCE = ("CPU", "ALL_BACKEND", "GPU", "GPUDNN", "KPS", "XPU", "OneDNN")

# What `ALL_DTYPE` and `ALL_BACKEND` stand for in the registry.
EVERY_DTYPE = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
STRINGS_PREFIX = "strings_"  # These kernels' "every dtype" includes strings.
EVERY_BACKEND = ("CPU", "GPU", "XPU", "Custom")
# A KPS kernel is a GPU kernel, except in builds that define this.
KPS_ON_XPU = "PADDLE_WITH_XPU_KP"

# What is true of every real build, and of those with a backend. No view counts other combinations.
POSSIBLE_BUILDS = (
    "!(defined(PADDLE_WITH_HIP) && (defined(PADDLE_WITH_CUDA) || defined(CUDA_VERSION)))"
    " && (defined(PADDLE_WITH_CUDA) == defined(CUDA_VERSION))"
)
_GPU_BUILDS = "(defined(PADDLE_WITH_CUDA) || defined(PADDLE_WITH_HIP)) && !defined(PADDLE_WITH_XPU_KP)"
BUILDS_WITH_BACKEND = {
    "GPU": _GPU_BUILDS,
    "GPUDNN": _GPU_BUILDS,
    "XPU": "defined(PADDLE_WITH_XPU)",
    "KPS": "defined(PADDLE_WITH_XPU_KP)",
    "Custom": "defined(PADDLE_WITH_CUSTOM_DEVICE)",
}
