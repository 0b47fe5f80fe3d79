"""TensorFlow: `REGISTER_KERNEL_BUILDER`, and `REGISTER_OP` for the schema.

A kernel's `backend` is its device without `DEVICE_`. Its `facts` are `macro`, `constraints` (the types
of each attribute), and where given `host_memory`, `label`, `priority`, `attributes` and `schema`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from kernelwright.cxx.fragments import split_list, tidy, without_space
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.literals import read_string
from kernelwright.dialects.scan.tensorflow import TYPE_CALLS
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.dtypes import canonical_dtypes
from kernelwright.scan.frameworks.chains import Step, last_name, steps
from kernelwright.scan.frameworks.constraints import main_dtypes, unknown_dtypes
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call
    from kernelwright.scan.tree import Tree


class TensorFlow(Dialect):
    name = "tensorflow"
    calls = frozenset(["REGISTER_KERNEL_BUILDER", "REGISTER_SYSTEM_KERNEL_BUILDER", "REGISTER_OP"])
    stems = ("REGISTER_KERNEL_BUILDER_",)
    defaults = "\n".join(
        f"#define TF_CALL_{name}(m) " + " ".join(f"m({each})" for each in types.split())
        for name, types in TYPE_CALLS.items()
    )

    def read_call(self, call: "Call") -> Iterable[Finding]:
        return self._read_schema(call) if call.name == "REGISTER_OP" else [self._read_kernel(call)]

    def _read_schema(self, call: "Call") -> Iterator[Kernel]:
        # Other projects have a macro of this name, which takes no string.
        name = read_string(call.arguments[0]) if len(call.arguments) == 1 else None
        if not name:
            return
        for statement in call.chain():
            parts: dict[str, list[str]] = {"Input": [], "Output": [], "Attr": []}
            for step in steps(statement.text):
                if step.name in parts:
                    parts[step.name] += [read_string(each) or tidy(each) for each in step.arguments]
            arguments = [*parts["Input"], *["*"] * bool(parts["Attr"]), *parts["Attr"]]
            schema = f"{name}({', '.join(arguments)}) -> ({', '.join(parts['Output'])})"
            yield self.kernel(statement, name, facts={"macro": call.name, "schema": schema}, role="schema")

    def _read_kernel(self, call: "Call") -> Kernel:
        builder, *function = split_list(",".join(call.arguments))[0] or [""]
        first, *chain = list(steps(builder.lstrip("( \t\n"))) or [Step("", [], [])]
        if first.name != "Name" or len(first.arguments) != 1 or not function:
            raise SourceError(f"`{call.name}` needs `Name(...)` and a class")
        constraints: dict[str, list[str]] = {}
        facts: dict[str, Any] = {"macro": call.name, "constraints": constraints}
        backend = ""
        for step in filter(lambda step: step.arguments, chain):
            text = _text(step.arguments[0])
            if step.name == "Device":
                backend = text.removeprefix("DEVICE_")
            elif step.name == "TypeConstraint":
                constraints[text] = list(canonical_dtypes(step.templates or _enumerators(step.arguments[1:])))
            elif step.name == "HostMemory":
                facts.setdefault("host_memory", []).append(text)
            elif step.name == "AttrConstraint":
                facts.setdefault("attributes", {})[text] = tidy(",".join(step.arguments[1:]))
            elif step.name in ("Label", "Priority"):
                facts[step.name.lower()] = text
        return self.kernel(
            call,
            _operator(first.arguments[0], call),
            backend=backend,
            function=without_space(",".join(function)),
            dtypes=main_dtypes(constraints),
            facts=facts,
        )

    def link(self, found: Sequence[Kernel], tree: "Tree") -> Iterator[Finding]:
        schemas = {record.name: record.facts["schema"] for record in found if record.role == "schema"}
        for kernel in found:
            if kernel.role == "kernel" and kernel.name in schemas:
                kernel = kernel._replace(facts={**kernel.facts, "schema": schemas[kernel.name]})
            yield kernel
        yield from unknown_dtypes(found, tree)


def _text(argument: str) -> str:
    """A string's text, or else the name of the constant that stands for it."""
    return read_string(argument) or last_name(argument)


def _operator(argument: str, call: "Call") -> str:
    """A constant that the file gives one value stands for it. Any other keeps its whole name."""
    if name := read_string(argument):
        return name
    outline = call.source.outline
    definition = rf'\b{re.escape(argument)}\s*(?:\[\s*\]\s*)?=\s*"([^"\\]+)"\s*;'
    values = {match[1] for match in re.finditer(definition, outline.text) if outline.is_code(match.start())}
    return values.pop() if len(values) == 1 else without_space(argument)


def _enumerators(arguments: list[str]) -> list[str]:
    """`float` for `DT_FLOAT`, and likewise for each of a list in braces."""
    items = [each for argument in arguments for each in split_list(argument.strip("{}"))[0]]
    return [_enumerator(item) for item in items if item]


def _enumerator(text: str) -> str:
    if converted := re.search(r"\bDataTypeToEnum\s*<(.*)>\s*::", text, re.DOTALL):
        return converted[1]
    name = last_name(text)
    return name[3:].lower() if name.startswith("DT_") else name
