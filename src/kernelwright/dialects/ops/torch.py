"""The types of PyTorch's schemas, and the C++ types that stand for each."""

# Each plain type of a schema, and the type that the dispatcher compares it as.
SCHEMA_TYPES = {
    **dict.fromkeys(["int", "SymInt", "DeviceIndex", "ScalarType", "Layout", "MemoryFormat"], "int"),
    **dict.fromkeys(["float", "SymFloat"], "float"),
    **dict.fromkeys(["bool", "SymBool"], "bool"),
    **dict.fromkeys(["str", "Dimname"], "str"),
    **{name: name for name in ["Tensor", "Scalar", "Device", "Generator", "Storage", "Stream", "QScheme"]},
    "complex": "complex",
}

# Valid in a schema, but with no one C++ type.
OPAQUE_TYPES = (
    "Any", "AnyClassType", "AnyEnumType", "Await", "Capsule", "ConstQuantizerPtr", "Future", "None",
    "PyObject", "Quantizer", "RRef", "Union",
)  # fmt: skip

# What C++ programmers write in a schema by mistake.
MISTAKEN_TYPES = {"int64_t": "int", "long": "int", "double": "float", "string": "str"}

# C++ names, without their namespaces, as the dispatcher sees them.
CXX_TYPES = {
    **dict.fromkeys(["Tensor", "Variable"], "Tensor"),
    **dict.fromkeys(["TensorList", "ITensorListRef", "variable_list", "tensor_list"], "Tensor[]"),
    **dict.fromkeys(
        ["int64_t", "int8_t", "SymInt", "DeviceIndex", "ScalarType", "Dtype", "Layout", "MemoryFormat"], "int"
    ),
    **dict.fromkeys(["IntArrayRef", "SymIntArrayRef", "IntHeaderOnlyArrayRef"], "int[]"),
    **dict.fromkeys(["OptionalIntArrayRef", "OptionalSymIntArrayRef"], "int[]?"),
    **dict.fromkeys(["double", "SymFloat"], "float"),
    **dict.fromkeys(["bool", "SymBool"], "bool"),
    **dict.fromkeys(["string", "string_view", "Dimname"], "str"),
    **{name: name for name in ["Scalar", "Device", "Generator", "Storage", "Stream", "QScheme"]},
    # The dispatcher has no type for these, so they match nothing.
    "float": "float32",
    "int": "int32",
}

# C++ templates, with `{}` for their arguments.
CXX_TEMPLATES = {
    **dict.fromkeys(["vector", "ArrayRef", "HeaderOnlyArrayRef", "List", "IListRef", "array"], "{}[]"),
    **dict.fromkeys(["Dict", "unordered_map"], "Dict({})"),
    "optional": "{}?",
    "OptionalArrayRef": "{}[]?",
    "tuple": "({})",
}

# The keys under which a function is a decomposition. One that is bound without a key has the first.
COMPOSITE_KEYS = ("CatchAll", "CompositeImplicitAutograd")

# The functions that attach a fake implementation, in `torch.library`.
FAKE_REGISTRARS = ("register_fake", "impl_abstract")
