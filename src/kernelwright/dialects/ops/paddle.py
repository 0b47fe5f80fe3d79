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

# The variants that the eager API is made of. For the others, C++ may map arguments to a kernel by hand.
EAGER_VARIANTS = ("common", "dygraph")

# Classes that a kernel may take for any tensor.
ANY_TENSOR = ("TensorArray", "TensorBase", "ExtendedTensor", "Strings", "FeedList", "Vocab")

# Further names of a kernel's parameter types. A type with any other name may be an alias.
OTHER_PARAMETER_TYPES = ("optional", "StringTensor", "float16", "size_t", "uint32_t", "uint64_t")

# A tree that registers only with these adds kernels to Paddle's, so it need not have them all.
OUTSIDE_MACROS = frozenset(["PD_REGISTER_PLUGIN_KERNEL", "PD_BUILD_PHI_KERNEL", "PD_REGISTER_BUILTIN_KERNEL"])

# The headers that define kernels for several backends, by the end of their name.
SHARED_DEFINITIONS = "_impl.h"

# Where a checkout registers the kernels of old-style operators, which have no signature.
OLD_OPERATORS_FOLDER = "paddle/fluid/operators"

# In `kernel.data_type`, a name with this ending is a C++ function that chooses the kernel.
KEY_FUNCTION_ENDING = "KernelKey"

# The macros that declare a custom operator, and what each adds to its name.
CUSTOM_OPERATOR_MACROS = {
    "PD_BUILD_OP": "",
    "PD_BUILD_GRAD_OP": "_grad",
    "PD_BUILD_DOUBLE_GRAD_OP": "_grad_grad",
}

CUSTOM_ATTRIBUTE_TYPES = (
    "bool", "int", "int64_t", "float", "double", "std::string",
    "std::vector<int>", "std::vector<int64_t>", "std::vector<float>", "std::vector<std::string>",
)  # fmt: skip
