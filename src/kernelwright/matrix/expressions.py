"""The expression language of default rules, filters and costs.

Python's parser reads the text; the tree is then checked against a short list of constructs and
turned into calls on columns. Nothing is ever handed to `eval`. An operator is defined once, on
single values, and `_Call` carries it to columns.
"""

import ast
import operator
import warnings
from collections.abc import Callable, Iterable
from itertools import zip_longest
from math import trunc
from typing import Any, Final, NamedTuple

from kernelwright.core.yaml_data import describe
from kernelwright.matrix.columns import (
    ABSENT,
    NUMBERS,
    SCALARS,
    Column,
    Grid,
    NoValue,
    Vector,
    is_fault,
    kinds_of,
    settled,
)

LONGEST_EXPRESSION: Final = 2000
DEEPEST_EXPRESSION: Final = 50


class ExpressionError(Exception):
    """The text is not an expression of this language."""


class Scope:
    """Where an expression finds its keys."""

    __slots__ = ("defaults", "enum_fields", "grid", "values")

    def __init__(
        self,
        grid: Grid,
        values: dict[str, Any],
        defaults: dict[str, Any],
        enum_fields: Iterable[str] = (),
    ) -> None:
        self.grid = grid
        self.values = values
        self.defaults = defaults
        self.enum_fields = enum_fields

    def get(self, key: str) -> Any:
        values = self.values
        return values[key] if key in values else self.defaults.get(key, ABSENT)

    def has(self, key: str) -> Any:
        """The settled condition that the key has a value."""
        value = self.get(key)
        if type(value) is not Column:
            return value is not ABSENT
        if NoValue not in value.kinds:
            return True
        return settled(Column(value.axes, [entry is not ABSENT for entry in value.values]))


Evaluate = Callable[[Scope], Any]
# Gives a constant that is compared with a key the form that the key's values have.
Spell = Callable[[str, Any], Any]


class Expression(NamedTuple):
    text: str
    evaluate: Evaluate
    keys: frozenset[str]


def matches(text: str, pattern: str) -> bool:
    """Whether `text` fits the case-sensitive shell pattern."""
    if "*" not in pattern and "?" not in pattern and "[" not in pattern:
        return text == pattern
    from fnmatch import fnmatchcase

    return fnmatchcase(text, pattern)


class _Operator(NamedTuple):
    name: str
    function: Callable[..., Any]
    takes: frozenset[type]
    gives: frozenset[type] | None
    arity: int


_TEXT: Final = frozenset({str})
_TRUTH: Final = frozenset({bool})

_OPERATORS: Final[dict[type, _Operator]] = {
    ast.Add: _Operator("+", operator.add, NUMBERS, NUMBERS, 2),
    ast.Sub: _Operator("-", operator.sub, NUMBERS, NUMBERS, 2),
    ast.Mult: _Operator("*", operator.mul, NUMBERS, NUMBERS, 2),
    ast.Div: _Operator("/", operator.truediv, NUMBERS, NUMBERS, 2),
    ast.FloorDiv: _Operator("//", operator.floordiv, NUMBERS, NUMBERS, 2),
    ast.Mod: _Operator("%", operator.mod, NUMBERS, NUMBERS, 2),
    ast.USub: _Operator("-", operator.neg, NUMBERS, NUMBERS, 1),
    ast.Eq: _Operator("==", operator.eq, SCALARS, _TRUTH, 2),
    ast.NotEq: _Operator("!=", operator.ne, SCALARS, _TRUTH, 2),
    ast.Lt: _Operator("<", operator.lt, NUMBERS, _TRUTH, 2),
    ast.LtE: _Operator("<=", operator.le, NUMBERS, _TRUTH, 2),
    ast.Gt: _Operator(">", operator.gt, NUMBERS, _TRUTH, 2),
    ast.GtE: _Operator(">=", operator.ge, NUMBERS, _TRUTH, 2),
}

_NOT: Final = _Operator("not", operator.not_, _TRUTH, _TRUTH, 1)

_FUNCTIONS: Final = {
    function.name: function
    for function in (
        _Operator("abs", abs, NUMBERS, NUMBERS, 1),
        _Operator("trunc", trunc, NUMBERS, NUMBERS, 1),
        _Operator("nz", lambda value: value or 1, NUMBERS, NUMBERS, 1),
        _Operator("min", min, NUMBERS, NUMBERS, 2),
        _Operator("max", max, NUMBERS, NUMBERS, 2),
        _Operator("upper", str.upper, _TEXT, _TEXT, 1),
        _Operator("contains", operator.contains, _TEXT, _TRUTH, 2),
        _Operator("matches", matches, _TEXT, _TRUTH, 2),
    )
}

FUNCTION_NAMES: Final = (*_FUNCTIONS, "has", "any_enum")


def _by_element(function: Callable[..., Any], *operands: Any) -> Any:
    """A single value goes with every element. A shorter vector ends in zeros, as its field does."""
    length = max(len(each) for each in operands if type(each) is Vector)
    vectors = [each if type(each) is Vector else (each,) * length for each in operands]
    results = [function(*elements) for elements in zip_longest(*vectors, fillvalue=0)]
    return next((each for each in results if type(each) is NoValue), Vector(results))


def _carefully(operation: _Operator, *operands: Any) -> Any:
    """One application, whatever the operands: a fault is a value until a rule assigns it."""
    for operand in operands:
        if type(operand) is NoValue:
            return operand
    if Vector in map(type, operands):
        return _by_element(lambda *elements: _carefully(operation, *elements), *operands)
    for operand in operands:
        if type(operand) not in operation.takes:
            wanted = "text" if operation.takes is _TEXT else "a number"
            return NoValue(f"`{operation.name}` needs {wanted}, not {describe(operand)}")
    try:
        return operation.function(*operands)
    except (ArithmeticError, ValueError) as failure:
        return NoValue(str(failure))


class _Call:
    __slots__ = ("operands", "operation")

    def __init__(self, operation: _Operator, operands: list[Evaluate]) -> None:
        self.operation = operation
        self.operands = operands

    def __call__(self, scope: Scope) -> Any:
        operation = self.operation
        operands = [operand(scope) for operand in self.operands]
        varies, regular = False, True
        for operand in operands:
            if type(operand) is Column:
                varies = True
                regular = regular and operand.kinds <= operation.takes
            elif type(operand) is NoValue:
                return operand
            elif type(operand) not in operation.takes:
                regular = False
        if regular:
            try:
                if not varies:
                    return operation.function(*operands)
                axes, aligned = scope.grid.align(operands)
                return Column(axes, list(map(operation.function, *aligned)), operation.gives)
            except (ArithmeticError, ValueError):
                pass
        return scope.grid.apply(lambda *values: _carefully(operation, *values), *operands)


def _conditional(test: Evaluate, then: Evaluate, otherwise: Evaluate) -> Evaluate:
    def pick(condition: Any, first: Any, second: Any) -> Any:
        if type(condition) is NoValue:
            return condition
        if type(condition) is not Vector:
            return first if condition else second
        return _by_element(pick, condition, first, second)

    def evaluate(scope: Scope) -> Any:
        condition = test(scope)
        if not kinds_of(condition) <= SCALARS:
            return scope.grid.apply(pick, condition, then(scope), otherwise(scope))
        condition = settled(condition)
        if type(condition) is Column:
            return scope.grid.choose(condition, then(scope), otherwise(scope))
        return then(scope) if condition else otherwise(scope)

    return evaluate


def _truth(value: Any) -> Any:
    """One value as a condition. A fault stays one, and a grouped case's value is judged by shape."""
    if type(value) is Vector:
        return Vector(map(bool, value))
    return value if is_fault(value) else settled(value)


def _connective(operands: list[Evaluate], decisive: bool) -> Evaluate:
    """`or` if one true operand decides, `and` if one false operand does. Gives that operand, or the last."""

    def link(first: Any, second: Any) -> Any:
        if type(first) is Vector:
            return _by_element(link, first, second)
        if is_fault(first) or bool(first) is decisive:
            return first
        return False if second is ABSENT else second

    def evaluate(scope: Scope) -> Any:
        result: Any = not decisive
        for operand in operands:
            value = operand(scope)
            if type(value) is bool and type(result) is bool:
                result = value
            else:
                result = scope.grid.apply(link, result, value)
                result = settled(result) if kinds_of(result) == _TRUTH else result
            if result is decisive:
                break
        return result

    return evaluate


def _any_enum(pattern: str) -> Evaluate:
    verdicts: dict[str, bool] = {}

    def fits(value: object) -> bool:
        if type(value) is not str:
            return False
        if value not in verdicts:
            verdicts[value] = matches(value, pattern)
        return verdicts[value]

    def evaluate(scope: Scope) -> Any:
        found: Any = False
        for value in map(scope.get, scope.enum_fields):
            if type(value) is Column:
                found = scope.grid.either(found, settled(scope.grid.apply(fits, value)))
            elif fits(value):
                return True
        return found

    return evaluate


class _Compiler:
    def __init__(self, text: str, spell: Spell) -> None:
        self.text = text
        self.spell = spell
        self.keys: set[str] = set()

    def compile(self, node: ast.expr, depth: int = 0) -> Evaluate:
        if depth > DEEPEST_EXPRESSION:
            raise ExpressionError(f"it nests deeper than {DEEPEST_EXPRESSION} levels")

        def parts(*nodes: ast.expr) -> list[Evaluate]:
            return [self.compile(part, depth + 1) for part in nodes]

        match node:
            case ast.Constant() | ast.Name(id="true" | "false"):
                constant = self._literal(node)
                return lambda scope: constant
            case ast.Name(id=key):
                self.keys.add(key)
                return lambda scope: scope.get(key)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _Call(_OPERATORS[type(node.op)], parts(node.left, node.right))
            case ast.UnaryOp(op=ast.USub()):
                return _Call(_OPERATORS[ast.USub], parts(node.operand))
            case ast.UnaryOp(op=ast.Not()):
                return _negation(*parts(node.operand))
            case ast.BoolOp():
                return _connective(parts(*node.values), isinstance(node.op, ast.Or))
            case ast.IfExp():
                return _conditional(*parts(node.test, node.body, node.orelse))
            case ast.Compare(ops=[ast.In() | ast.NotIn() as kind], comparators=[choices]):
                member = _Call(self._membership(node.left, choices), parts(node.left))
                return member if isinstance(kind, ast.In) else _negation(member)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as kind], [right]):
                return _Call(
                    _OPERATORS[type(kind)],
                    [self._side(left, right, depth + 1), self._side(right, left, depth + 1)],
                )
            case ast.Compare() if all(type(each) in _OPERATORS for each in node.ops):
                sides = parts(node.left, *node.comparators)
                links: list[Evaluate] = [
                    _Call(_OPERATORS[type(each)], sides[place : place + 2])
                    for place, each in enumerate(node.ops)
                ]
                return links[0] if len(links) == 1 else _connective(links, False)
            case ast.Call(func=ast.Name(id="has"), args=[ast.Name(id=key)], keywords=[]):
                self.keys.add(key)
                return lambda scope: scope.has(key)
            case ast.Call(func=ast.Name(id="any_enum"), args=[ast.Constant(value=str(pattern))]):
                return _any_enum(pattern)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return _Call(_function(name, len(node.args)), parts(*node.args))
        raise self._unsupported(node)

    def _side(self, node: ast.expr, other: ast.expr, depth: int) -> Evaluate:
        """One side of `==` or `!=`. A constant takes the form of the key on the other side."""
        if not _is_literal(node) or not isinstance(other, ast.Name) or _is_literal(other):
            return self.compile(node, depth)
        spelt = self.spell(other.id, self._literal(node))
        return lambda scope: spelt

    def _literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() | str() as value):
                return value
            case ast.Name(id="true" | "false" as word):
                return word == "true"
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
                return -value
        raise self._unsupported(node)

    def _membership(self, left: ast.expr, choices: ast.expr) -> _Operator:
        if not isinstance(choices, ast.Tuple | ast.List):
            raise ExpressionError("`in` needs a list of constants, such as ['a', 'b']")
        members = map(self._literal, choices.elts)
        spelt = (self.spell(left.id, member) for member in members) if isinstance(left, ast.Name) else members
        return _Operator("in", frozenset(spelt).__contains__, SCALARS, _TRUTH, 1)

    def _unsupported(self, node: ast.expr) -> ExpressionError:
        return ExpressionError(f"`{ast.get_source_segment(self.text, node)}` is not allowed")


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant() | ast.Name(id="true" | "false") | ast.UnaryOp(ast.USub(), ast.Constant()):
            return True
    return False


def _negation(operand: Evaluate) -> Evaluate:
    def opposite(value: Any) -> Any:
        return _carefully(_NOT, _truth(value))

    return lambda scope: scope.grid.apply(opposite, operand(scope))


def _function(name: str, arity: int) -> _Operator:
    if name not in FUNCTION_NAMES:
        known = ", ".join(sorted(FUNCTION_NAMES))
        raise ExpressionError(f"there is no function `{name}`; the functions are {known}")
    if name not in _FUNCTIONS or _FUNCTIONS[name].arity != arity:
        raise ExpressionError(f"`{name}` does not take these arguments")
    return _FUNCTIONS[name]


def parse_expression(text: str, spell: Spell = lambda key, constant: constant) -> Expression:
    text = text.strip()
    if len(text) > LONGEST_EXPRESSION:
        raise ExpressionError(f"it is longer than {LONGEST_EXPRESSION} characters")
    # Python would take it for a comment, and ignore the rest.
    if "#" in text:
        raise ExpressionError("`#` is not allowed")
    source = text.replace("\n", " ")
    try:
        with warnings.catch_warnings(action="error"):
            tree = ast.parse(source, mode="eval")
    except SyntaxError as failure:
        raise ExpressionError(failure.msg) from None
    except (ValueError, MemoryError, RecursionError):
        raise ExpressionError("invalid syntax") from None
    compiler = _Compiler(source, spell)
    return Expression(text, compiler.compile(tree.body), frozenset(compiler.keys))
