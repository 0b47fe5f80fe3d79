"""ONNX Runtime: kernel definitions, and the providers' tables that must list them.

A kernel's `scope` is its domain, and its `backend` its provider without `ExecutionProvider`. Its `facts`
are `macro`, `provider` and `domain` as written, `since`, `until` (`None` for an open range), `type_tags`,
`class`, `cxx_namespace`, `constraints` (the types of each parameter) and `listed`: whether the provider's
table has the kernel, or `None` if the tree has no table of that provider. `listed_when` is there if only
some of its builds list it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from kernelwright.core.diagnostics import Diagnostic
from kernelwright.cxx.conditions import NEVER, Condition
from kernelwright.cxx.fragments import split_list, without_space
from kernelwright.cxx.limits import SourceError
from kernelwright.cxx.literals import read_integer, read_string
from kernelwright.cxx.variants import Builds, variants
from kernelwright.dialects.scan.onnxruntime import DOMAINS, PROVIDERS_IN_CAPITALS
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.frameworks.chains import first_step, last_name, steps
from kernelwright.scan.frameworks.constraints import main_dtypes, unknown_dtypes
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call
    from kernelwright.scan.frameworks.onnx_types import TypeLists
    from kernelwright.scan.tree import Tree

_Class = tuple[str, str]  # A namespace, and a name in it.

_TABLE_ENTRY = "BuildKernelCreateInfo"
_VERSIONS = {"": 1, "VERSIONED_": 2}
_TAGS = {"": 0, "TYPED_": 1, "TWO_TYPED_": 2, "THREE_TYPED_": 3}
_CPU_DOMAINS = {"": "kOnnxDomain", "ML_": "kMLDomain", "MS_": "kMSDomain"}

# For each defining macro: how many versions and type tags it takes, and the domain that it implies.
_FORMS = {
    f"ONNX_OPERATOR_{v}{t}KERNEL_EX": (_VERSIONS[v], _TAGS[t], "") for v, t in product(_VERSIONS, _TAGS)
} | {
    f"ONNX_CPU_OPERATOR_{v}{t}{d}KERNEL": (_VERSIONS[v], _TAGS[t], _CPU_DOMAINS[d])
    for v, t, d in product(_VERSIONS, ("", "TYPED_"), _CPU_DOMAINS)
}
_CLASS_NAMES = [f"ONNX_OPERATOR_{v}{t}KERNEL_CLASS_NAME" for v, t in product(_VERSIONS, _TAGS)]
_OPSETS = ("", "_ALL_OPSETS")
_SPECIFIERS = [
    f"ORT_SPECIFY_OP_KERNEL_ARG_DEFAULT_{k}{o}" for k, o in product(("TYPES", "TYPE_LIST"), _OPSETS)
]


class OnnxRuntime(Dialect):
    name = "onnxruntime"
    calls = frozenset([*_FORMS, *_SPECIFIERS, _TABLE_ENTRY])
    templates = frozenset([_TABLE_ENTRY])
    reserved = frozenset([*_CLASS_NAMES, *(f"ORT_OP_KERNEL_ARG_ENABLED_TYPE_LIST{o}" for o in _OPSETS)])

    def read_call(self, call: "Call") -> Iterator[Finding]:
        if call.name in _FORMS:
            yield self._read_definition(call)
        elif call.name != _TABLE_ENTRY:
            yield self._read_specified_types(call)
        elif call.arguments and call.arguments != ["void"]:
            yield self._read_table_entry(call)

    def _read_definition(self, call: "Call") -> Kernel:
        from kernelwright.scan.frameworks.onnx_types import read_terms

        versions, tags, implied_domain = _FORMS[call.name]
        arguments = list(call.arguments)
        if implied_domain:
            arguments.insert(1, implied_domain)
            arguments.insert(2 + versions + tags, "kCpuExecutionProvider")
        if len(arguments) < 5 + versions + tags:
            raise SourceError(f"`{call.name}` has too few arguments")
        name, domain, *details, provider = map(without_space, arguments[: 3 + versions + tags])
        opsets = [read_integer(text) for text in details[:versions]]
        if None in opsets:
            raise SourceError(f"an opset of `{name}` is not a number")
        builder, *function = split_list(",".join(arguments[3 + versions + tags :]))[0] or [""]
        constraints = {
            read_string(step.arguments[0]) or step.arguments[0]: read_terms(step.arguments[1])
            or [step.arguments[1]]
            for step in steps(_without_receiver(builder))
            if step.name == "TypeConstraint" and len(step.arguments) == 2
        }
        facts = {
            "macro": call.name,
            "provider": provider,
            "domain": domain,
            "since": opsets[0],
            "until": opsets[1] if versions == 2 else None,
            "type_tags": details[versions:],
            "class": _class_name(provider, domain, details, name),
            "cxx_namespace": call.namespace,
            "constraints": constraints,
        }
        scope = DOMAINS.get(last_name(domain), domain)
        function_name = without_space(",".join(function))
        return self.kernel(
            call, name, scope=scope, backend=backend_of(provider), function=function_name, facts=facts
        )

    def _read_table_entry(self, call: "Call") -> Kernel:
        step = first_step(call.arguments[0])
        if step and step.name in _CLASS_NAMES and len(step.arguments) >= 4:
            provider, domain, *details, name = map(without_space, step.arguments)
            class_name = _class_name(provider, domain, details, name)
        elif step:
            raise SourceError(f"`{step.name}` is not known to name a kernel's class")
        else:
            class_name = last_name(call.arguments[0])
        backend, facts = backend_of(class_name.partition("_")[0]), {"cxx_namespace": call.namespace}
        return self.kernel(call, class_name, backend=backend, facts=facts, role="table-entry")

    def _read_specified_types(self, call: "Call") -> Kernel:
        from kernelwright.scan.frameworks.onnx_types import argument_key, read_terms

        count = 5 if call.name.endswith("_ALL_OPSETS") else 6
        types = ",".join(call.arguments[count:])
        terms = read_terms(types if "TYPE_LIST" in call.name else f"TypeList<{types}>")
        return self.kernel(
            call, argument_key(call.arguments[:count]), facts={"types": terms}, role="type-list"
        )

    def link(self, found: Sequence[Kernel], tree: "Tree") -> Iterator[Finding]:
        from kernelwright.scan.frameworks.onnx_types import TypeLists

        listed = _listings(found)
        specified: dict[str, list[Kernel]] = {}
        for record in found:
            if record.role == "type-list":
                specified.setdefault(record.name, []).append(record)
        with_tables = {record.backend for record in found if record.role == "table-entry"}
        lists = TypeLists(tree, specified)
        kernels: list[Kernel] = []
        for kernel in found:
            if kernel.role == "table-entry":
                yield kernel
            elif kernel.role == "kernel":
                try:
                    kernels += _linked(kernel, lists, listed if kernel.backend in with_tables else None)
                except SourceError as fault:
                    yield Diagnostic("error", fault.code, str(fault), tree.span(kernel))
        yield from kernels
        yield from unknown_dtypes(kernels, tree)


def _listings(found: Sequence[Kernel]) -> dict[_Class, Condition]:
    """The builds in which a table lists each class. Two namespaces may each have a class of one name."""
    homes: dict[str, set[str]] = {}
    for kernel in found:
        if kernel.role == "kernel":
            homes.setdefault(kernel.facts["class"], set()).add(kernel.facts["cxx_namespace"])
    listed: dict[_Class, Condition] = {}
    for entry in found:
        if entry.role == "table-entry" and (namespaces := homes.get(entry.name)):
            around = [each for each in namespaces if entry.facts["cxx_namespace"].startswith(each)]
            for namespace in [max(around, key=len)] if around else namespaces:
                listed[namespace, entry.name] = listed.get((namespace, entry.name), NEVER) | entry.condition
    return listed


def _linked(
    kernel: Kernel, lists: "TypeLists", listed: Mapping[_Class, Condition] | None
) -> Iterator[Kernel]:
    """One kernel for each set of builds in which its type lists differ."""
    written = kernel.facts["constraints"]

    def resolve(builds: Builds) -> tuple[tuple[str, ...], ...]:
        return tuple(lists.resolve(terms, kernel.file, builds) for terms in written.values())

    for types, builds in variants(kernel.condition, resolve).items():
        constraints = dict(zip(written, map(list, types), strict=True))
        facts: dict[str, Any] = {**kernel.facts, "constraints": constraints, "listed": None}
        if listed is not None:
            listing = listed.get((kernel.facts["cxx_namespace"], kernel.facts["class"]), NEVER)
            facts["listed"] = builds.overlaps(listing)
            if facts["listed"] and not builds.implies(listing):
                facts["listed_when"] = str(listing)
        yield kernel._replace(when=str(builds), dtypes=main_dtypes(constraints), facts=facts)


def table_entry(kernel: Kernel) -> str:
    """The line of its provider's table that lists a kernel."""
    facts, tags = kernel.facts, kernel.facts["type_tags"]
    opsets = [str(facts[key]) for key in ("since", "until") if facts[key] is not None]
    form = [*_VERSIONS][len(opsets) - 1] + [*_TAGS][len(tags)]
    arguments = ", ".join([facts["provider"], facts["domain"], *opsets, *tags, kernel.name])
    return f"{_TABLE_ENTRY}<ONNX_OPERATOR_{form}KERNEL_CLASS_NAME({arguments})>"


def backend_of(provider: str) -> str:
    """`CUDA` for `kCudaExecutionProvider`."""
    if not provider.endswith("ExecutionProvider"):
        return provider
    name = last_name(provider).removeprefix("k").removesuffix("ExecutionProvider")
    return name.upper() if name in PROVIDERS_IN_CAPITALS else name


def _class_name(provider: str, domain: str, details: list[str], name: str) -> str:
    """What the macros paste together, which is all that ties a table's entry to its kernel."""
    return f"{provider}_{name}_{domain}_ver{'_'.join(details)}"


def _without_receiver(builder: str) -> str:
    """A builder starts as `KernelDefBuilder()` or `(*KernelDefBuilder::Create())`, in any parentheses."""
    first = re.search(r"(?:\.|->)\s*TypeConstraint\b", builder)
    return builder[first.start() :] if first else ""
