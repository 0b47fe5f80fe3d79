"""The frameworks' error messages, as people paste them."""

import json
import re
import textwrap

import pytest

from kernelwright.core.diagnostics import UsageError
from kernelwright.scan import read_question

OLD_KEY = "data_type[{}]:data_layout[ANY_LAYOUT]:place[{}]:library_type[PLAIN]."
MESSAGES = {
    "RuntimeError: (NotFound) The kernel with key (GPU, Undefined(AnyLayout), bfloat16) of kernel `conv2d` "
    "is not registered and fail to fallback to CPU one.": ("conv2d", "bfloat16", "GPU", None),
    "The kernel with key (npu, NCHW, pstring) of kernel `a` is not registered.": ("a", "string", "npu", None),
    "(NotFound) The kernel `warp` is not registered.": ("warp", "", "", None),
    "NotFoundError: The kernel (reduce_max) with key (GPU, NCHW, float16) is not found and GPU kernel cannot "
    "fallback to CPU one.": ("reduce_max", "float16", "GPU", None),
    "Operator (mul) does not have kernel for {data_type[::paddle::platform::float16]; "
    "data_layout[Undefined(AnyLayout)]; place[Place(cpu)]; library_type[PLAIN]}.": (
        "mul",
        "float16",
        "cpu",
        None,
    ),
    "Operator lu does not have kernel for " + OLD_KEY.format("int", "Place(gpu:0)"): (
        "lu",
        "int32",
        "gpu",
        None,
    ),
    "EnforceNotMet: op lu does not have kernel for " + OLD_KEY.format("int64_t", "CUDAPlace(0)"): (
        "lu",
        "int64",
        "CUDA",
        None,
    ),
    "There are no kernels which are registered in the unsqueeze2 operator.": ("unsqueeze2", "", "", None),
    "Could not run 'lib::f.out' with arguments from the 'CUDA' backend. This": (
        "lib::f.out",
        "",
        "CUDA",
        None,
    ),
    "Could not run 'lib::f' with arguments from the 'npu' backend.": ("lib::f", "", "PrivateUse1", None),
    "The operator 'lib::f' is not currently implemented for the MPS device.": ("lib::f", "", "MPS", None),
    "The operator 'lib::f' is not currently supported on the MPS backend and": ("lib::f", "", "MPS", None),
    "NotImplementedError: lib::f: attempted to run this operator with Meta tensors": (
        "lib::f",
        "",
        "Meta",
        None,
    ),
    "AttributeError: '_OpNamespace' 'lib' object has no attribute 'f'": ("lib::f", "", "", None),
    "RuntimeError: operator lib::f does not exist": ("lib::f", "", "", None),
    "RuntimeError: No such operator lib::f": ("lib::f", "", "", None),
    "9 : NOT_IMPLEMENTED : Could not find an implementation for Relu(14) node": ("Relu", "", "CPU", 14),
    "Could not find an implementation for the node Cl_Clip:Clip(11)": ("Clip", "", "CPU", 11),
    "Could not find an implementation for the node OneHot(11)": ("OneHot", "", "CPU", 11),
    "The node is not placed on any Execution Provider. OneHot(11) (node a/b).": ("OneHot", "", "CPU", 11),
    "Failed to find kernel for Split (node s)": ("Split", "", "", None),
    "Failed to find kernel for com.microsoft.Gelu(1) (node:'n' ep:'CUDAExecutionProvider'). "
    "This op has been implemented only for the following types (tensor(float),), but the node in the model "
    "has the following type (tensor(double))": ("com.microsoft::Gelu", "float64", "CUDA", 1),
    "Fatal error: com.microsoft:Rope(-1) is not a registered function/op": (
        "com.microsoft::Rope",
        "",
        "",
        None,
    ),
    "[I:onnxruntime GetCapability] CUDA kernel not found in registries for Op type: Pad node name: /p": (
        "Pad",
        "",
        "CUDA",
        None,
    ),
    "No OpKernel was registered to support Op 'A>B' used by {{node b}} with these attrs: "
    '[k=[1, 2], mode="x", T=DT_HALF]': ("A>B", "float16", "", None),
    "No OpKernel was registered to support Op 'B' with these attrs. Registered devices: [CPU] "
    "[[Node: b = B[I=DT_INT8](x)]] [[Node: c = C[T=DT_BOOL](b)]]": ("B", "", "", None),
    "No registered 'B' OpKernel for 'GPU' devices compatible with node {{node b}} (OpKernel was found, but "
    "attributes didn't match) Requested Attributes: N=2, T=DT_DOUBLE, _device=x": (
        "B",
        "float64",
        "GPU",
        None,
    ),
    "No registered 'B' OpKernel for CPU devices compatible with node b = B[dtype=DT_FLOAT_REF]()": (
        "B",
        "float32",
        "CPU",
        None,
    ),
    "Could not find device for node: {{node A>B}} = A>B[T=DT_INT8] All kernels": ("A>B", "int8", "", None),
    "because no supported kernel for GPU devices is available. Registered kernels: device='CPU'; "
    "T in [DT_HALF] [[Node: a/b = B[T=DT_FLOAT](x)]]": ("B", "float32", "GPU", None),
    "Op type not registered 'A>B' in binary running on host.": ("A>B", "", "", None),
}


def wrapped(message, prefix):
    return textwrap.indent(textwrap.fill(message, 50, break_long_words=False), prefix)


PASTES = {
    "whole": str,
    "in a traceback": lambda text: f'Traceback:\r\n  File "a.py", line 1\r\n    f(x)\r\n{text}\r\nExit 1\r\n',
    "coloured": lambda text: f"\x1b[0;31m{text}\x1b[0m",
    "in JSON": lambda text: json.dumps({"error": f"Traceback:\n{text}\n"}),
    "in a repr": lambda text: repr(f'"{text}'),
    "without backquotes": lambda text: text.replace("`", ""),
    "quoted": lambda text: wrapped(text, "> "),
    "from pytest": lambda text: wrapped(text, "E       "),
    "from a log": lambda text: wrapped(text, "2024-05-01T10:00:00.123Z [rank0]: "),
}


@pytest.mark.parametrize("paste", PASTES)
def test_each_message_is_understood(paste):
    assert {message: read_question(PASTES[paste](message))[:4] for message in MESSAGES} == MESSAGES


def test_a_terminal_may_break_a_line_anywhere():
    # Nothing marks where a name stops if it begins or ends the message.
    for message in (each for each in MESSAGES if not re.search("No such|Meta|registries", each)):
        for width in range(20, len(message), 3):
            broken = f"{message[:width]}\n{message[width:]}"
            assert read_question(broken)[:4] == MESSAGES[message], broken


def test_a_log_is_answered_for_its_last_error_and_not_for_a_warning():
    log = """The kernel `early` is not registered.
        Failed to find kernel for A(1) (node:'a' ep:'CUDAExecutionProvider').
        Failed to find kernel for B(2) (node b).
        CUDA kernel not found in registries for Op type: C node name: c
        Warning: overriding a previously registered kernel for operator lib::f"""
    assert read_question(log)[:4] == ("B", "", "", 2)


def test_long_runs_of_one_character_are_crossed():
    log = "\n".join(character * 100_000 + "x" for character in " a>│")
    assert read_question(f"{log}\nThe kernel `a` is not registered.").name == "a"


def test_an_undefined_key_is_no_missing_kernel():
    with pytest.raises(UsageError, match="holds no data"):
        read_question("The kernel with key (Undefined, NCHW, float32) of kernel `a` is not registered.")
