"""The types of Paddle's operator YAML, and what each is in C++."""

# What a kernel takes for each type of attribute.
ATTRIBUTE_TYPES = {
    "bool": "bool",
    "int": "int",
    "int64_t": "int64_t",
    "float": "float",
    "double": "double",
    "str": "const std::string&",
    "bool[]": "const std::vector<bool>&",
    "int[]": "const std::vector<int>&",
    "int64_t[]": "const std::vector<int64_t>&",
    "float[]": "const std::vector<float>&",
    "double[]": "const std::vector<double>&",
    "str[]": "const std::vector<std::string>&",
    "Scalar": "const Scalar&",
    "Scalar(bool)": "const Scalar&",
    "Scalar(int)": "const Scalar&",
    "Scalar(int64_t)": "const Scalar&",
    "Scalar(float)": "const Scalar&",
    "Scalar(double)": "const Scalar&",
    "Scalar[]": "const std::vector<Scalar>&",
    "IntArray": "const IntArray&",
    "DataType": "DataType",
    "DataLayout": "DataLayout",
    "Place": "Place",
}

# What the table of extra attributes stores for each type.
EXTRA_ATTRIBUTE_TYPES = {
    "bool": "bool",
    "int": "int",
    "int64_t": "int64_t",
    "float": "float",
    "double": "double",
    "str": "std::string",
    "int[]": "std::vector<int>",
    "int64_t[]": "std::vector<int64_t>",
    "float[]": "std::vector<float>",
    "double[]": "std::vector<double>",
    "str[]": "std::vector<std::string>",
}

# The forms in `kernel.func`'s braces.
TENSOR_FORMS = {
    "dense": "DenseTensor",
    "selected_rows": "SelectedRows",
    "sparse_coo": "SparseCooTensor",
    "sparse_csr": "SparseCsrTensor",
}

# Where op_compat.yaml lies in a checkout, newest layout first.
YAML_FOLDERS = ("paddle/phi/ops/yaml", "paddle/phi/api/yaml")

# Files beside the definitions that have a schema of their own, by the end of their name.
OTHER_FILES = ("op_version", "_exclude", "tensor_operants", "python_api_info")

# A file's namespace, by the start of its name; otherwise `dense`.
NAMESPACES = {"sparse_": "sparse", "strings_": "strings"}

# A file's variant, by the first of these that its path contains; otherwise `common`.
VARIANTS = {
    "legacy/": "legacy",
    "onednn_": "onednn",
    "update_": "update",
    "static_": "static",
    "dygraph_": "dygraph",
    "legacy_": "dygraph",
}

# The variants whose generated API casts a kernel to the signature that the YAML implies. The others
# hand over arguments through a context, by a mapping that may be written in C++.
CAST_VARIANTS = ("common", "dygraph")
