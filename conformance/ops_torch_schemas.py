"""Hold the schema parser to torch's own. Run it with a Python that has torch and kernelwright.

Both parsers read every function of the wheel's native_functions.yaml and every schema in torch's
registry, and must agree on each name, type, size, `!`, default and `*`. Then both read seeded
mutations of those texts: ours must never refuse one that torch accepts.
"""

import argparse
import random
import re
import sys
from pathlib import Path

import torch
import torchgen
from torchgen.gen import parse_native_yaml

from kernelwright.ops.pytorch.schema import SchemaError, parse_schema


def their_type(kind):
    if kind.kind() == "OptionalType":
        return f"{their_type(kind.getElementType())}?"
    if kind.kind() == "ListType":
        return f"{their_type(kind.getElementType())}[]"
    if kind.kind() == "TupleType":
        return f"({', '.join(map(their_type, kind.elements()))})"
    if kind.kind() in ("DictType", "FutureType", "AwaitType", "RRefType"):
        inner = ", ".join(map(their_type, kind.containedTypes()))
        return f"{kind.kind().removesuffix('Type')}({inner})"
    renamed = {"NumberType": "Scalar", "NoneType": "None", "SymIntType": "SymInt", "SymBoolType": "SymBool"}
    # Torch reads `Scalar??` as an optional union of one type.
    return renamed.get(kind.kind(), str(kind).replace("Union[number]", "Scalar"))


def theirs(text):
    schema = torch._C.parse_schema(text)

    def row(item):
        kind = their_type(item.real_type)
        return item.name, kind, item.N, item.has_default_value(), item.kwarg_only

    return (
        schema.name,
        schema.overload_name,
        [row(item) for item in schema.arguments],
        [row(item) for item in schema.returns],
        # Torch hides the `!` of `Tensor(a!)[]` from `is_write`.
        ["!" in piece for piece in pieces(str(schema))],
    )


def pieces(printed):
    """The arguments of a schema as torch prints it."""
    found, depth = [""], 0
    for token in re.findall(r'"(?:[^"\\]|\\.)*"|.', printed[printed.index("(") + 1 :]):
        depth += (token in "([") - (token in ")]")
        if depth < 0:
            break
        if token == "," and depth == 0:
            found.append("")
        elif token[0] != '"':
            found[-1] += token
    return [piece for piece in found if piece.strip() not in ("", "*", "...")]


def ours(text):
    schema = parse_schema(text)

    def row(item):
        size = re.search(r"\[(\d+)\]", str(item.type))
        kind = re.sub(r"\[\d+\]", "[]", str(item.type))
        kind = re.sub(r"\bDeviceIndex\b", "int", kind)
        return item.name, kind, size and int(size[1]), item.default is not None, item.keyword_only

    return (
        schema.name,
        schema.overload,
        [row(item) for item in schema.arguments],
        [row(item) for item in schema.returns],
        [item.written for item in schema.arguments],
    )


def outcome(parser, text):
    try:
        return parser(text)
    except (SchemaError, RuntimeError, ValueError, IndexError):
        return None


def compare(title, texts):
    readable = [(text, wanted) for text in texts if (wanted := outcome(theirs, text))]
    differing = [(text, wanted) for text, wanted in readable if outcome(ours, text) != wanted]
    for text, wanted in differing[:5]:
        print(f"{text}\n  torch: {wanted}\n  ours:  {outcome(ours, text)}")
    print(f"{title}: {len(texts)} texts, torch reads {len(readable)}, {len(differing)} differ")
    return not differing


def mutate(text, generator):
    tokens = re.findall(r"\w+|->|\S", text)
    index = generator.randrange(len(tokens))
    replacement = generator.choice([[], [tokens[index]] * 2, [generator.choice(tokens)]])
    tokens[index : index + 1] = replacement
    return re.sub(r" (?=\W)|(?<=\W) ", "", " ".join(tokens))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutations", type=int, default=20000)
    options = parser.parse_args()
    folder = Path(torchgen.__file__).parent / "packaged/ATen/native"
    parsed = parse_native_yaml(str(folder / "native_functions.yaml"), str(folder / "tags.yaml"))
    native = [str(function.func) for function in parsed.native_functions]
    generator = random.Random(1)
    mutants = [mutate(generator.choice(native), generator) for _ in range(options.mutations)]
    results = [
        compare("native_functions.yaml", native),
        compare("registry", sorted({str(item) for item in torch._C._jit_get_all_schemas()})),
        compare("mutations", mutants),
    ]
    refused = [text for text in mutants if not outcome(theirs, text)]
    print(f"of {len(refused)} that torch refuses, ours does {sum(not outcome(ours, t) for t in refused)}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
