"""PTX as text and as values: a lossless parser, an instruction model and a printer.

    module = read_module("kernel.ptx")       # splits the text into items; decodes nothing
    function = module.entry("saxpy")         # decodes this one function
    body = [rewrite(statement) for statement in function.body]
    text = print_module(module, {function.item: print_function(function, body)})

- `operands` and `model` hold the values. All are immutable and hashable, and `str()` spells them.
- Within a decoded function every name is unique: a name that a nested `{ }` scope declares again
  gets a suffix. Statements can therefore be moved between scopes, and the braces dropped.
- A `Register` carries its type, and the printer declares each register that has no declaration.
  To make a register, write `Register("%unused_name", "b32")`.
- The parser knows the grammar and no opcode, so it reads instructions newer than itself.
"""

from kernelwright.ptx.syntax.model import (
    TYPE_BITS,
    Brace,
    Directive,
    Function,
    Instruction,
    Item,
    Label,
    Statement,
    Table,
    Variable,
    instruction,
)
from kernelwright.ptx.syntax.module import Module, parse_module, read_module
from kernelwright.ptx.syntax.operands import (
    SINK,
    Address,
    Compound,
    Float,
    Group,
    Immediate,
    Not,
    Operand,
    Pair,
    Register,
    Special,
    Symbol,
    Vector,
    registers_in,
    substitute,
)
from kernelwright.ptx.syntax.printer import print_function, print_module

__all__ = [
    "SINK",
    "TYPE_BITS",
    "Address",
    "Brace",
    "Compound",
    "Directive",
    "Float",
    "Function",
    "Group",
    "Immediate",
    "Instruction",
    "Item",
    "Label",
    "Module",
    "Not",
    "Operand",
    "Pair",
    "Register",
    "Special",
    "Statement",
    "Symbol",
    "Table",
    "Variable",
    "Vector",
    "instruction",
    "parse_module",
    "print_function",
    "print_module",
    "read_module",
    "registers_in",
    "substitute",
]
