"""PyTorch: `TORCH_LIBRARY` blocks, classic and stable, and the older `RegisterOperators`.

A kernel's `name` is `namespace::op.overload`, its `scope` the namespace and its `backend` the dispatch
key. Its `facts` are `macro`, `call` (`def` or `impl`), `stable`, `cxx_namespace`, `boxed` (the function
takes a stack, or is a lambda, so no declaration mirrors the schema) and, if the tree has one, `schema`.

Each `def` is also a record of role `schema`, whose `facts["schema"]` is the string as written. A `def`
that cannot be read is a record of role `unread-schema`, whose name is a glob of what it may define.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kernelwright.core.diagnostics import error, warning
from kernelwright.cxx.fragments import without_space
from kernelwright.cxx.lexer import LITERAL
from kernelwright.cxx.limits import MAX_NESTING, SourceError
from kernelwright.cxx.literals import read_string
from kernelwright.scan.dialect import Dialect, Finding
from kernelwright.scan.frameworks.chains import Step, first_step, last_name, steps
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.cxx.calls import Call, Statement
    from kernelwright.scan.tree import Tree

CATCH_ALL = "CatchAll"  # The key of an implementation that names none.

_BLOCKS = [f"{form}TORCH_LIBRARY{kind}" for form in ("", "STABLE_") for kind in ("", "_FRAGMENT", "_IMPL")]
_NAME_WRAPPERS = ("TORCH_SELECTIVE_SCHEMA", "TORCH_SELECTIVE_NAME", "schema")
_FUNCTION_WRAPPERS = ("TORCH_FN", "TORCH_BOX", "makeFromUnboxedFunction", "CppFunction")


class _Library(NamedTuple):
    """What the head of a block says about the calls inside it."""

    macro: str
    namespace: str
    key: str
    cxx_namespace: str


class _Binding(NamedTuple):
    key: str  # Empty if the call names none.
    function: str
    boxed: bool


class PyTorch(Dialect):
    name = "pytorch"
    calls = frozenset([*_BLOCKS, "RegisterOperators"])
    stems = ("TORCH_LIBRARY_", "STABLE_TORCH_LIBRARY_")
    reserved = frozenset(["TORCH_SELECTIVE_SCHEMA", "TORCH_SELECTIVE_NAME", "TORCH_FN", "TORCH_BOX"])

    def read_call(self, call: "Call") -> Iterable[Finding]:
        return self._read_old_form(call) if call.name == "RegisterOperators" else self._read_block(call)

    def _read_block(self, call: "Call") -> Iterator[Finding]:
        count = 3 if call.name.endswith("_IMPL") else 2
        if len(call.arguments) != count:
            raise SourceError(f"`{call.name}` takes {count} arguments, not {len(call.arguments)}")
        namespace, *key, variable = call.arguments
        library = _Library(call.name, namespace, key[0] if key else CATCH_ALL, call.namespace)
        if call.source.outline.template_mark() is not None:
            yield from self._read_template(call, namespace)
            return
        name = re.escape(variable)
        # Literals are matched so that nothing inside one is.
        use = re.compile(rf"{LITERAL}|(?P<use>(?<![\w.]){name}\s*\.(?=\s*(?:def|impl)\b))", re.DOTALL)
        passed = re.compile(
            rf"{LITERAL}|(?P<use>[(,=]\s*&?{name}\s*(?:[,);]|$)|^(?!TORCH_|C10_)[A-Z][A-Z0-9_]+\s*\(\s*\")",
            re.DOTALL,
        )
        for statement in call.body():
            if starts := [found.end() for found in use.finditer(statement.text) if found["use"]]:
                for start in starts:
                    yield from self._read_chain(statement, library, start)
            elif any(found["use"] for found in passed.finditer(statement.text)):
                message = "this call may register operators, which are not listed"
                yield warning("hidden-registration", message, statement.span).with_help(
                    "if it is a macro from outside the tree, give its folder with `-I`"
                )
                if count == 2:
                    yield self.kernel(statement, f"{namespace}::*", role="unread-schema")

    def _read_template(self, call: "Call", namespace: str) -> Iterator[Finding]:
        """Only which schemas the generated code may define, so that none is reported missing."""
        text = call.source.outline.text
        end = text.find("TORCH_LIBRARY", call.offset + len(call.name))
        block = text[call.offset : end if end >= 0 else None]
        for name in re.findall(r'\.def\(\s*(?:"((?:\{\{[^{}]*\}\}|[\w:.])*))?', block):
            pattern = re.sub(r"\{\{[^{}]*\}\}", "*", _qualified(name or "*", namespace))
            yield self.kernel(call, pattern, role="unread-schema")

    def _read_old_form(self, call: "Call") -> Iterator[Finding]:
        library = _Library(call.name, "", CATCH_ALL, call.namespace)
        if call.arguments and re.search(r"[\w>]\s*(?:&+\s*\w*|\s\w+)\Z", call.arguments[0]):
            return  # A parameter: the class declares its constructor.
        for statement in call.chain():
            if call.arguments:
                yield from self._read_step(statement, library, Step("def", [], call.arguments))
            for step in steps(statement.text):
                if step.name == "op":
                    arguments = [*_schema_in_options(step.arguments), *step.arguments]
                    yield from self._read_step(statement, library, Step("def", [], arguments))

    def _read_chain(self, statement: "Statement", library: _Library, start: int) -> Iterator[Finding]:
        for step in steps(statement.text, start):
            if step.name in ("def", "impl"):
                yield from self._read_step(statement, library, step)

    def _read_step(self, statement: "Statement", library: _Library, step: Step) -> Iterator[Finding]:
        text = _string_in(step.arguments[0]) if step.arguments else None
        operator = text and text.partition("(")[0].strip()
        if not text or not operator:
            message = f"the name in this `{step.name}` is not a string literal, so it cannot be listed"
            yield error("unreadable-registration", message, statement.span)
            if step.name == "def":
                yield self.kernel(statement, _qualified("*", library.namespace), role="unread-schema")
            return
        name = _qualified(operator, library.namespace)
        scope = name.rpartition("::")[0]
        facts = {"macro": library.macro, "call": step.name, "stable": library.macro.startswith("STABLE_")}
        if step.name == "def":
            # With a name alone, PyTorch infers the schema from the function.
            schema = {"schema": text} if "(" in text else {}
            yield self.kernel(statement, name, scope=scope, facts=facts | schema, role="schema")
        # What follows a schema in braces is its tags.
        rest = [each for each in step.arguments[1:] if not each.startswith("{")]
        if step.name == "def" and rest and _is_tags(rest[0], operator):
            return
        for binding in _bindings(rest):
            yield self.kernel(
                statement,
                name,
                scope=scope,
                backend=binding.key or library.key,
                function=binding.function,
                facts=facts | {"boxed": binding.boxed, "cxx_namespace": library.cxx_namespace},
            )

    def link(self, found: Sequence[Kernel], tree: "Tree") -> Iterator[Finding]:
        from kernelwright.scan.frameworks.lookup import with_signatures

        schemas: dict[str, list[Kernel]] = {}
        for record in found:
            if "schema" in record.facts:
                schemas.setdefault(record.name, []).append(record)
        for kernel in with_signatures(found, tree):
            if kernel.role == "kernel":
                own = (
                    each for each in schemas.get(kernel.name, ()) if each.condition.overlaps(kernel.condition)
                )
                if schema := next(own, None):
                    kernel = kernel._replace(facts={**kernel.facts, "schema": schema.facts["schema"]})
            yield kernel


def _qualified(name: str, namespace: str) -> str:
    return name if "::" in name or not namespace else f"{namespace}::{name}"


def _string_in(argument: str) -> str | None:
    for _ in range(MAX_NESTING):
        step = first_step(argument)
        if not (step and step.name in _NAME_WRAPPERS and step.arguments):
            break
        argument = step.arguments[0]
    return read_string(argument)


def _is_tags(argument: str, operator: str) -> bool:
    """A tag, a list of them, or a variable named for one, unless it is named for the operator."""
    if re.fullmatch(r"(?:[\w:]*[_:])?tags?(?:\(\))?", argument):
        return "tag" not in operator.rpartition("::")[2]
    return bool(re.match(r"(?:[\w\s:]*+<)?[\w\s:]*\bTag\s*(?:::|[>,])", argument))


def _bindings(arguments: list[str]) -> list[_Binding]:
    """What follows the name: nothing, a function, a key and a function, or the old form's options."""
    if not arguments:
        return []
    if any(step.name in ("options", "Options") for step in steps(arguments[0])):
        return list(_old_form_kernels(arguments[0]))
    return [_binding(arguments[-1], _dispatch_key(arguments[0]) if len(arguments) > 1 else "")]


def _schema_in_options(arguments: list[str]) -> list[str]:
    """The old form may have options alone, as in `op(options().schema("...").kernel<f>(...))`."""
    chain = list(steps(arguments[0])) if len(arguments) == 1 else []
    return [each for step in chain[1:] if step.name == "schema" for each in step.arguments][:1]


def _old_form_kernels(options: str) -> Iterator[_Binding]:
    for step in steps(options):
        # The function is a template argument, or else the last argument.
        given = step.templates[-1:] or step.arguments[-1:]
        if step.name == "kernel" and given and step.arguments:
            yield _binding(given[0], _dispatch_key(step.arguments[0]))
        elif step.name == "catchAllKernel" and given:
            yield _binding(given[0], "")


def _binding(text: str, key: str) -> _Binding:
    for _ in range(MAX_NESTING):
        text = text.strip().removeprefix("&").strip()
        if text.startswith("(") and text.endswith(")"):  # They protect the commas of template arguments.
            text = text[1:-1]
            continue
        step = first_step(text)
        if step is None:
            is_name = re.fullmatch(r"[\w\s:]+(?:<.*>)?", text, re.DOTALL)
            return _Binding(key, without_space(text) if is_name else "", not is_name)
        if step.name == "dispatch" and len(step.arguments) == 2:
            key, text = _dispatch_key(step.arguments[0]), step.arguments[1]
        elif step.name in (*_FUNCTION_WRAPPERS, "static_cast") and step.arguments:
            text = step.arguments[0]
        else:
            boxed = step.templates[:1] if step.name == "makeFromBoxedFunction" else []
            return _Binding(key, without_space("".join(boxed)).removeprefix("&"), True)
    raise SourceError(f"a function is wrapped more than {MAX_NESTING} deep")


def _dispatch_key(text: str) -> str:
    """`CUDA` for `c10::DispatchKey::CUDA` and for the device `torch::kCUDA`."""
    name = last_name(text)
    return name[1:] if re.match("k[A-Z]", name) else name
