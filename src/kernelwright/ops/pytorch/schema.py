"""PyTorch's operator schemas, `name.overload(TYPE name=default, *, ...) -> returns`, without torch.

conformance/ops_torch_schemas.py holds this parser to torch's own.
"""

import re
from typing import NamedTuple

MAX_TYPE_NESTING = 32

_TOKEN = re.compile(
    r"""[A-Za-z_]\w*|\.\.\.|->|::|0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?j?"""
    r"""|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\S""",
    re.ASCII,
)
_GENERIC_TYPES = frozenset({"Dict", "Union", "Future", "Await", "RRef"})
# The words that torch's lexer keeps for TorchScript, which therefore name no argument.
_KEYWORDS = {
    "and", "as", "assert", "break", "class", "continue", "def", "del", "elif", "else", "False", "for",
    "global", "if", "import", "in", "is", "None", "NoneType", "not", "or", "pass", "raise", "return",
    "True", "while", "with", "Ellipsis",
}  # fmt: skip
# Torch reads a default by a fixed list of names, in which C++'s spellings are not found.
_CXX_CONSTANTS = {"true": "True", "false": "False", "nullopt": "None", "nullptr": "None"}


class SchemaError(Exception):
    """A schema that torch refuses."""


class SchemaType(NamedTuple):
    """A plain type, or `Optional`, `List`, `Tuple`, `Dict`... with the types that it holds."""

    name: str
    items: tuple["SchemaType", ...] = ()
    size: int | None = None  # Of a list written `int[2]`.

    def __str__(self) -> str:
        inner = ", ".join(map(str, self.items))
        if self.name == "Optional":
            return f"{inner}?"
        if self.name == "List":
            return f"{inner}[{'' if self.size is None else self.size}]"
        if self.name == "Tuple":
            return f"({inner})"
        return f"{self.name}({inner})" if self.items else self.name


class SchemaArgument(NamedTuple):
    """An argument or a return, whose name may be empty."""

    name: str
    type: SchemaType
    written: bool = False
    default: str | None = None
    keyword_only: bool = False


class Schema(NamedTuple):
    name: str  # With its namespace, if the text has one.
    overload: str
    arguments: tuple[SchemaArgument, ...]
    returns: tuple[SchemaArgument, ...]
    open_arguments: bool  # The list ends in `...`.
    open_returns: bool


def parse_schema(text: str) -> Schema:
    """Read one schema, or raise SchemaError."""
    return _Parser(text).schema()


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = [*_TOKEN.findall(text), ""]
        self.position = 0
        self.written = False  # Whether the argument being read has had a `!`.

    def schema(self) -> Schema:
        # schema := [name "::"] name ["." name] "(" arguments ")" "->" returns
        name = self.identifier("the operator's name")
        if self.accept("::"):
            name += "::" + self.identifier("the operator's name")
        overload = self.identifier("the overload's name") if self.accept(".") else ""
        if overload == "default" or overload.startswith("__"):
            raise SchemaError(f"torch reserves the overload name `{overload}`")
        arguments, open_arguments = self.arguments()
        self.expect("->")
        returns, open_returns = self.returns()
        if self.peek():
            raise self.unexpected("the end of the schema")
        return Schema(name, overload, arguments, returns, open_arguments, open_returns)

    def arguments(self) -> tuple[tuple[SchemaArgument, ...], bool]:
        # arguments := "(" [item {"," item}] ")";  item := "*" | "..." | argument
        found: list[SchemaArgument] = []
        keyword_only = is_open = after_default = False
        self.expect("(")
        more = self.peek() != ")"
        while more:
            if self.accept("*"):
                keyword_only = True
            elif self.accept("..."):
                is_open = True
                break
            else:
                argument = self.argument(keyword_only)
                if argument.default is not None:
                    after_default = True
                # For the sake of old models, torch lets a list without a default follow.
                elif after_default and not keyword_only and argument.type.name != "List":
                    raise SchemaError(f"`{argument.name}` has no default but follows one that has")
                found.append(argument)
            more = self.accept(",")
        self.expect(")")
        return tuple(found), is_open

    def argument(self, keyword_only: bool) -> SchemaArgument:
        # argument := type name ["=" default]
        self.written = False
        kind = self.type(0)
        name = self.identifier(f"a name after `{kind}`")
        default = self.default() if self.accept("=") else None
        return SchemaArgument(name, kind, self.written, default, keyword_only)

    def default(self) -> str:
        # default := constant | "[" [constant {"," constant}] "]"
        if not self.accept("["):
            return self.constant()
        items = [] if self.peek() == "]" else [self.constant()]
        while self.accept(","):
            items.append(self.constant())
        self.expect("]")
        return f"[{', '.join(items)}]"

    def constant(self) -> str:
        # constant := ["-"] (number | name | string)
        sign = "-" if self.accept("-") else ""
        token = self.peek()
        if token in _CXX_CONSTANTS:
            raise SchemaError(f"a schema spells `{token}` as `{_CXX_CONSTANTS[token]}`")
        if not (token[:1].isalnum() or (len(token) > 1 and token[0] in "\"'.")):
            raise self.unexpected("a default value")
        self.position += 1
        return sign + token

    def returns(self) -> tuple[tuple[SchemaArgument, ...], bool]:
        # returns := result | "..." | "(" [result {"," result}] ["," "..."] ")"
        if self.accept("..."):
            return (), True
        if not self.accept("("):
            return (self.result(),), False
        found = []
        is_open = False
        more = self.peek() != ")"
        while more and not (is_open := self.accept("...")):
            found.append(self.result())
            more = self.accept(",")
        self.expect(")")
        return tuple(found), is_open

    def result(self) -> SchemaArgument:
        # result := type [name]
        self.written = False
        kind = self.type(0)
        name = self.identifier("a name") if self.peek().isidentifier() else ""
        return SchemaArgument(name, kind, self.written)

    def type(self, depth: int) -> SchemaType:
        # type := plain {"?" | "[" [number] "]" [alias]}
        kind = self.plain_type(depth)
        while self.peek() in ("?", "["):
            depth = self.deeper(depth)
            if self.accept("?"):
                kind = kind if kind.name == "Optional" else SchemaType("Optional", (kind,))
                continue
            self.expect("[")
            size = self.peek() if self.peek().isdecimal() and len(self.peek()) < 10 else ""
            self.position += bool(size)
            self.expect("]")
            kind = SchemaType("List", (kind,), int(size) if size else None)
            self.alias()
        return kind

    def plain_type(self, depth: int) -> SchemaType:
        # plain := types | generic types [alias] | name {"." name} [alias]
        if self.peek() == "(":
            return SchemaType("Tuple", self.types(depth))
        is_none = self.accept("None") or self.accept("NoneType")
        name = "None" if is_none else self.identifier("a type")
        while self.accept("."):
            name += "." + self.identifier("a class name")
        kind = SchemaType(name, self.types(depth) if name in _GENERIC_TYPES else ())
        if name in _GENERIC_TYPES and not kind.items:
            raise SchemaError(f"`{name}` holds no type")
        self.alias()
        return kind

    def types(self, depth: int) -> tuple[SchemaType, ...]:
        # types := "(" [type {"," type}] ")"
        depth = self.deeper(depth)
        written = self.written
        self.expect("(")
        found = [] if self.peek() == ")" else [self.type(depth)]
        while self.accept(","):
            found.append(self.type(depth))
        self.expect(")")
        self.written = written  # Torch forgets a member's `!`.
        return tuple(found)

    def alias(self) -> None:
        # alias := "!" | "(" sets ["!"] ["->" sets] ")"
        if self.accept("("):
            self.alias_sets()
            self.written |= self.accept("!")
            if self.accept("->"):
                self.alias_sets()
            self.expect(")")
        else:
            self.written |= self.accept("!")

    def alias_sets(self) -> None:
        # sets := set {"|" set};  set := "*" | name
        while True:
            if not self.accept("*"):
                self.identifier("the name of an alias set")
            if not self.accept("|"):
                return

    def deeper(self, depth: int) -> int:
        if depth >= MAX_TYPE_NESTING:
            raise SchemaError(f"a type is nested more than {MAX_TYPE_NESTING} deep")
        return depth + 1

    def peek(self) -> str:
        return self.tokens[self.position]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"`{token}`")

    def identifier(self, what: str) -> str:
        token = self.peek()
        if not (token.isascii() and token.isidentifier()) or token in _KEYWORDS:
            raise self.unexpected(what)
        self.position += 1
        return token

    def unexpected(self, wanted: str) -> SchemaError:
        found = f"`{self.peek()}`" if self.peek() else "the end of the schema"
        return SchemaError(f"expected {wanted}, found {found}")
