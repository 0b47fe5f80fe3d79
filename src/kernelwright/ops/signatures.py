"""The C++ parameters that a definition implies for its kernels, and whether a real one fits."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from kernelwright.core.source import Span
from kernelwright.cxx.literals import read_float, read_integer
from kernelwright.cxx.signatures import Param
from kernelwright.dialects.ops import paddle
from kernelwright.ops.cxx_types import CxxType, parse_type
from kernelwright.ops.model import KernelCall, Operator
from kernelwright.ops.parameters import Comparison, Verdict, Wording, compare

CONTEXT = Param("dev_ctx", "const Context&")

# The type of a parameter that `kernel.param` fills with something unknown.
_ANY = "auto"
_KNOWN_NAMES = {
    *paddle.TENSOR_FORMS.values(),
    *paddle.ANY_TENSOR,
    *paddle.OTHER_PARAMETER_TYPES,
    *(
        name
        for text in paddle.ATTRIBUTE_TYPES.values()
        if (kind := parse_type(text))
        for name in kind.names()
    ),
}


def kernel_signature(operator: Operator, call: KernelCall) -> list[Param]:
    """What the kernel must take after its context: `kernel.param` in order, then every output."""
    interface = operator.interface
    arguments = {argument.name: argument for argument in interface.arguments}
    classes = _input_classes(operator, call)
    params = []
    for name in operator.kernel_params:
        argument = arguments.get(name)
        if argument is None:
            params.append(Param(name, _literal_type(name)))
        elif argument.type in paddle.ATTRIBUTE_TYPES:
            params.append(Param(name, paddle.ATTRIBUTE_TYPES[argument.type]))
        elif name in classes:
            held = classes[name] if argument.type == "Tensor" else f"std::vector<const {classes[name]}*>"
            held = f"paddle::optional<{held}>" if name in operator.optional else held
            params.append(Param(name, f"const {held}&"))
    forms = dict(enumerate(call.output_forms or ()))
    for index, output in enumerate(interface.outputs):
        held = "StringTensor" if output.holds_strings else paddle.TENSOR_FORMS[forms.get(index, "dense")]
        params.append(Param(output.name, f"{held}*" if output.type == "Tensor" else f"std::vector<{held}*>"))
    return params


def compare_kernel(
    operator: Operator,
    call: KernelCall,
    params: Sequence[Param],
    wording: Wording,
    span_of: Callable[[str], Span],
) -> Comparison:
    """`params` are a kernel's after its context."""
    wanted = kernel_signature(operator, call)
    is_cast = _is_cast(operator)
    # Through a context, one of several kernels may leave the last attributes to the others.
    if not is_cast and len(operator.kernels) > 1 and len(wanted) > len(params):
        end = len(wanted) - len(operator.interface.outputs)
        start = max(0, end - (len(wanted) - len(params)))
        if all(param.type in paddle.ATTRIBUTE_TYPES.values() for param in wanted[start:end]):
            del wanted[start:end]

    def judge(index: int, param: Param) -> Verdict:
        verdict = _judge_type(wanted[index].type, param.type)
        return "same" if verdict == "optional-in-code" and not is_cast else verdict

    return compare(wanted, params, judge, wording, span_of)


def _is_cast(operator: Operator) -> bool:
    """Whether a kernel is called through a cast, and not through a context that converts each argument."""
    if operator.role.fused:
        flag = operator.texts.get("support_dygraph_mode")
        return flag is not None and flag.value is True
    return operator.role.variant in paddle.EAGER_VARIANTS and operator.role.namespace != "sparse"


def _input_classes(operator: Operator, call: KernelCall) -> dict[str, str]:
    """The tensor class of each input that the kernel gets."""
    names = [argument.name for argument in operator.interface.inputs]
    if call.input_forms is None:
        return dict.fromkeys(names, "StringTensor" if operator.role.namespace == "strings" else "DenseTensor")
    # The dense API counts forms along `kernel.param`, and the sparse one along the inputs.
    if operator.role.namespace == "dense" or len(call.input_forms) != len(names):
        names = [name for name in operator.kernel_params if name in names]
    return {name: paddle.TENSOR_FORMS[form] for name, form in zip(names, call.input_forms, strict=False)}


def _literal_type(text: str) -> str:
    if text.lower() in ("true", "false"):
        return "bool"
    if read_integer(text.lstrip("-")) is not None:
        return "int"
    return "float" if read_float(text.lstrip("-")) is not None else _ANY


@lru_cache(4096)
def _judge_type(wanted_text: str, found_text: str) -> Verdict:
    """Whether a kernel that takes `found_text` can be called as one that takes `wanted_text`."""
    wanted, found = parse_type(wanted_text), parse_type(found_text)
    if wanted is None or found is None or wanted_text == _ANY or not found.names() <= _KNOWN_NAMES:
        return "unknown"
    if wanted.wraps("optional") != found.wraps("optional"):
        if not _same(_required(wanted), _required(found)):
            return "different"
        return "optional-in-schema" if wanted.wraps("optional") else "optional-in-code"
    return "same" if _same(_required(wanted), _required(found)) else "different"


def _required(kind: CxxType) -> CxxType:
    return kind.arguments[0]._replace(marks=kind.marks, const=kind.const) if kind.wraps("optional") else kind


def _same(wanted: CxxType, found: CxxType) -> bool:
    if found.name in paddle.ANY_TENSOR:
        # A class that holds many tensors also stands for a list of them.
        is_list = wanted.wraps("vector")
        tensor = wanted.arguments[0] if is_list else wanted
        marks = (wanted.marks or tensor.marks) if is_list else wanted.marks
        return tensor.name.endswith(("Tensor", "Rows")) and (found.const, found.marks) == (
            wanted.const,
            marks,
        )
    return (
        (wanted.name, wanted.marks, wanted.const) == (found.name, found.marks, found.const)
        and len(wanted.arguments) == len(found.arguments)
        and all(map(_same, wanted.arguments, found.arguments))
    )
