"""The fake implementations that a Python file registers for PyTorch operators. It is never imported."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source, Span
from kernelwright.dialects.ops.torch import FAKE_REGISTRARS

_Function = ast.FunctionDef | ast.Lambda
_LONGEST_NAME = 200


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
        self.constants = _constants(module)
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
            name = self._operator_name(_operator_argument(call))
            yield Fake(name, self._signature(found) if found else None, self._span(call))

    def _operator_name(self, node: ast.expr | None) -> str | None:
        parts = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else []
        if parts[:2] == ["torch", "ops"] and len(parts) in (4, 5):
            return f"{parts[2]}::{'.'.join(parts[3:])}".removesuffix(".default")
        return self._text(node)

    def _text(self, node: ast.expr | None) -> str | None:
        """A string that is made of literals and of the file's constants."""
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name):
                return self.constants.get(name)
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return self._text(inner)
            case ast.JoinedStr(values=parts):
                texts = [self._text(part) for part in parts]
            case ast.BinOp(left, ast.Add(), right):
                texts = [self._text(left), self._text(right)]
            case _:
                return None
        return None if None in texts else "".join(map(str, texts))

    def _registers(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call) or _last_name(node.func) not in self.registrars:
            return False
        if isinstance(node.func, ast.Name) or _last_name(getattr(node.func, "value", node)) == "library":
            return _operator_argument(node) is not None
        # `my_op.register_fake(f)` is a method of an operator defined in Python, which has no schema string.
        return len(node.args) > 1 or self._operator_name(_operator_argument(node)) is not None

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
        # Python counts columns in bytes.
        starts = self.source.line_starts()
        start = starts[min(node.lineno, len(starts)) - 1]
        before = self.source.text[start : start + node.col_offset].encode()[: node.col_offset]
        return self.source.span_at(node.lineno, len(before.decode(errors="ignore")) + 1)


def _last_name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _operator_argument(call: ast.Call) -> ast.expr | None:
    named = (keyword.value for keyword in call.keywords if keyword.arg in ("op", "qualname"))
    return call.args[0] if call.args else next(named, None)


def _constants(module: ast.Module) -> dict[str, str]:
    """The strings that the file's top level assigns to names that nothing else binds."""
    bound = Counter(
        node.arg if isinstance(node, ast.arg) else node.id
        for node in ast.walk(module)
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )
    constants = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))) | ast.AnnAssign(
                ast.Name(name), _, ast.Constant(str(text))
            ):
                if bound[name] == 1 and len(text) <= _LONGEST_NAME:
                    constants[name] = text
    return constants
