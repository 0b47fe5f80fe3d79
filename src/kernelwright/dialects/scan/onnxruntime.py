"""ONNX Runtime's names and built-in type lists, as of version 1.21."""

DOMAINS = {
    "kOnnxDomain": "",
    "kOnnxDomainAlias": "",
    "kMLDomain": "ai.onnx.ml",
    "kMSDomain": "com.microsoft",
    "kMSDmlDomain": "com.microsoft.dml",
    "kMSExperimentalDomain": "com.microsoft.experimental",
    "kMSNchwcDomain": "com.microsoft.nchwc",
    "kMSInternalNHWCDomain": "com.ms.internal.nhwc",
    "kPytorchAtenDomain": "org.pytorch.aten",
}

# `kCudaExecutionProvider` is `CUDAExecutionProvider` at run time. Other providers keep their case.
PROVIDERS_IN_CAPITALS = frozenset(["Acl", "Cann", "Cpu", "Cuda", "CudaNHWC", "Qnn", "Rocm", "Snpe"])

# The parts of `DataTypeImpl::All...Types()`, whose definitions a provider's sources do not include.
IEEE_FLOATS = ("float32", "float64", "float16")
NUMBERS = (*IEEE_FLOATS, "bfloat16", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FLOAT8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")
WITHOUT_FLOAT8 = "DISABLE_FLOAT8_TYPES"
ADDED_BY_IR_VERSION: dict[str, tuple[str, ...]] = {"4": (), "9": FLOAT8, "10": (*FLOAT8, "int4", "uint4")}
