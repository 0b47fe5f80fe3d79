"""The fake implementations that a Python file registers for PyTorch operators. It is never imported."""

import ast
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source, Span
from kernelwright.dialects.ops.torch import FAKE_REGISTRARS

_Function = ast.FunctionDef | ast.Lambda


class FakeParam(NamedTuple):
    name: str
    default: str | None  # As Python prints it.
    is_used: bool


class FakeFunction(NamedTuple):
    positional: tuple[FakeParam, ...]
    keyword_only: tuple[FakeParam, ...]
    takes_more: bool  # It has `*args`.
    takes_more_keywords: bool
    span: Span


class Fake(NamedTuple):
    operator: str | None  # `namespace::name[.overload]`, or None if it is computed.
    function: FakeFunction | None  # None if the file does not show which it is, or wraps it.
    span: Span


def may_register_fakes(data: bytes) -> bool:
    return any(name.encode() in data for name in FAKE_REGISTRARS)


def read_fakes(source: Source) -> list[Fake]:
    """Raises `InputError` if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.text)
        return sorted(_Reader(source, module).fakes(), key=lambda fake: fake.span)
    except (SyntaxError, ValueError) as failure:
        span = source.span_at(getattr(failure, "lineno", 1) or 1, getattr(failure, "offset", 1) or 1)
        raise InputError(error("syntax-error", getattr(failure, "msg", str(failure)), span)) from None
    except (RecursionError, MemoryError):
        raise InputError(error("limit-exceeded", "the code is nested too deeply", source.span(0))) from None


class _Reader:
    def __init__(self, source: Source, module: ast.Module) -> None:
        self.source = source
        self.registrars = set(FAKE_REGISTRARS)
        self.functions: dict[str, list[ast.FunctionDef]] = {}
        self.calls: list[ast.Call] = []
        for node in ast.walk(module):
            if isinstance(node, ast.Call):
                self.calls.append(node)
            elif isinstance(node, ast.FunctionDef):
                self.functions.setdefault(node.name, []).append(node)
            elif isinstance(node, ast.alias) and node.asname and node.name in FAKE_REGISTRARS:
                self.registrars.add(node.asname)
            elif isinstance(node, ast.Assign) and _last_name(node.value) in FAKE_REGISTRARS:
                self.registrars.update(target.id for target in node.targets if isinstance(target, ast.Name))

    def fakes(self) -> Iterator[Fake]:
        # `register_fake(op)` returns a decorator, which is applied with `@` or called.
        applied: dict[ast.expr, _Function | None] = {}
        for call in self.calls:
            if isinstance(call.func, ast.Call) and len(call.args) == 1:
                applied[call.func] = self._function(call.args[0])
        for function in (each for found in self.functions.values() for each in found):
            for decorator in function.decorator_list:
                inner = function.decorator_list[function.decorator_list.index(decorator) + 1 :]
                applied[decorator] = function if all(map(self._registers, inner)) else None
        for call in filter(self._registers, self.calls):
            given = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg == "func")]
            found = self._function(given[0]) if given else applied.get(call)
            yield Fake(
                _operator_name(call.args[0]), self._signature(found) if found else None, self._span(call)
            )

    def _registers(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call) or not node.args or _last_name(node.func) not in self.registrars:
            return False
        # `my_op.register_fake(f)` is a method of an operator defined in Python, which has no schema string.
        return isinstance(node.func, ast.Name) or not isinstance(node.args[0], ast.Name) or len(node.args) > 1

    def _function(self, node: ast.expr) -> _Function | None:
        if isinstance(node, ast.Lambda):
            return node
        found = self.functions.get(node.id, []) if isinstance(node, ast.Name) else []
        is_plain = len(found) == 1 and all(map(self._registers, found[0].decorator_list))
        return found[0] if is_plain else None

    def _signature(self, function: _Function) -> FakeFunction:
        given = function.args
        positional = [*given.posonlyargs, *given.args]
        defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
        used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}

        def param(argument: ast.arg, default: ast.expr | None) -> FakeParam:
            return FakeParam(argument.arg, ast.unparse(default) if default else None, argument.arg in used)

        return FakeFunction(
            tuple(map(param, positional, defaults)),
            tuple(map(param, given.kwonlyargs, given.kw_defaults)),
            given.vararg is not None,
            given.kwarg is not None,
            self._span(function),
        )

    def _span(self, node: ast.expr | ast.stmt) -> Span:
        return self.source.span_at(node.lineno, node.col_offset + 1)


def _last_name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _operator_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else None
    parts = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else []
    if parts[:2] != ["torch", "ops"] or len(parts) not in (4, 5):
        return None
    return f"{parts[2]}::{'.'.join(parts[3:])}".removesuffix(".default")
