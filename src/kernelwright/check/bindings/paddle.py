"""`PD_BUILD_OP` declarations against their kernel functions."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from kernelwright.check.bindings.definitions import with_definitions
from kernelwright.check.bindings.ledger import Ledger
from kernelwright.cxx.fragments import split_list, without_space
from kernelwright.cxx.limits import MAX_NESTING, SourceError
from kernelwright.cxx.literals import read_string
from kernelwright.dialects.ops.paddle import CUSTOM_OPERATOR_MACROS
from kernelwright.ops.custom_operators import CustomInput, attribute_faults, compare_custom_kernel
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.frameworks.chains import first_step, steps
from kernelwright.scan.frameworks.lookup import with_signatures
from kernelwright.scan.model import Kernel
from kernelwright.scan.tree import Tree

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call


class CustomOperators(Dialect):
    """`facts` has `inputs` and `attributes`, each None if it is not a list of literals."""

    name = "paddle-custom"
    calls = frozenset(CUSTOM_OPERATOR_MACROS)
    reserved = frozenset(["PD_KERNEL"])

    def read_call(self, call: "Call") -> Iterator[Finding]:
        if len(call.arguments) != 1:
            raise SourceError(f"`{call.name}` takes one name, not {len(call.arguments)} arguments")
        for statement in call.chain():
            if not statement.text.endswith(";") or any(name in statement.text for name in self.calls):
                raise SourceError(f"this `{call.name}` does not end in `;`")
            given = {step.name: ",".join(step.arguments) for step in steps(statement.text)}
            wrapper = first_step(given.get("SetKernelFn", ""))
            function = ",".join(wrapper.arguments) if wrapper and wrapper.name == "PD_KERNEL" else ""
            facts = {
                "cxx_namespace": "",  # The macros refuse any other.
                "inputs": _all_read([_input(item) for item in _items(given.get("Inputs", "{}"))]),
                "attributes": _all_read([read_string(item) for item in _items(given.get("Attrs", "{}"))]),
            }
            name = call.arguments[0] + CUSTOM_OPERATOR_MACROS[call.name]
            yield self.kernel(statement, name, function=without_space(function), facts=facts)

    def link(self, found: Sequence[Kernel], tree: Tree) -> Iterator[Finding]:
        return with_definitions(with_signatures(found, tree), tree)


def _items(braces: str) -> list[str]:
    """Anything but a list in braces gives one item that no reader accepts."""
    return [item for item in split_list(braces, 1)[0] if item] if braces.startswith("{") else [""]


def _all_read(items: list[Any]) -> list[Any] | None:
    return None if None in items else items


def _input(text: str) -> tuple[str, bool, bool] | None:
    """A `CustomInput`, as the plain tuple that the scan's cache can hold."""
    wrappers: list[str] = []
    while (step := first_step(text)) and len(step.arguments) == 1 and len(wrappers) < MAX_NESTING:
        wrappers.append(step.name)
        text = step.arguments[0]
    name = read_string(text)
    if name is None or not {"Vec", "Optional", "Grad", "Inplace"}.issuperset(wrappers):
        return None
    return name + "_grad" * wrappers.count("Grad"), "Vec" in wrappers, "Optional" in wrappers


def check_custom_operator(operator: Kernel, ledger: Ledger) -> None:
    inputs, attributes = operator.facts["inputs"], operator.facts["attributes"]
    span_of = ledger.finder(operator)
    ledger.findings += attribute_faults(operator.name, attributes or (), span_of)
    if inputs is None or attributes is None:
        ledger.doubt(operator.name, "its `Inputs` or `Attrs` is not a list of literals", span_of(""))
    elif operator.signature is None:
        ledger.doubt(operator.name, "no single declaration of its kernel function is found", span_of(""))
    else:
        declared = [CustomInput(*item) for item in inputs]
        comparison = compare_custom_kernel(operator.name, declared, attributes, operator.signature, span_of)
        ledger.record(operator.name, comparison, operator.signature)
