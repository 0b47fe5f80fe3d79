"""Small registrations, for tests of what is made of an inventory."""


def paddle(name, backend, *types, layout="ALL_LAYOUT", function="K"):
    return f"PD_REGISTER_KERNEL({name}, {backend}, {layout}, {function}, {', '.join(types)}) {{}}\n"


def declaration(params="int a", function="K"):
    return f"template <typename T, typename Context>\nvoid {function}(const Context& ctx, {params});\n"


def onnx(name, since, until, dtype, *, constraints=""):
    """A CPU kernel's definition, and its entry for the provider's table."""
    form, opsets = ("VERSIONED_", f"{since}, {until}") if until else ("", since)
    builder = f'KernelDefBuilder().TypeConstraint("T", DataTypeImpl::GetTensorType<{dtype}>()){constraints}'
    return (
        f"ONNX_CPU_OPERATOR_{form}TYPED_KERNEL({name}, {opsets}, {dtype}, {builder}, {name}<{dtype}>);\n",
        f"BuildKernelCreateInfo<ONNX_OPERATOR_{form}TYPED_KERNEL_CLASS_NAME("
        f"kCpuExecutionProvider, kOnnxDomain, {opsets}, {dtype}, {name})>,\n",
    )


def provider(listed, unlisted=()):
    """One file with the definitions of `onnx` kernels, and a table of those that are `listed`."""
    definitions = "".join(definition for definition, _ in [*listed, *unlisted])
    return f"{definitions}static const Fn table[] = {{\n{''.join(entry for _, entry in listed)}}};\n"
