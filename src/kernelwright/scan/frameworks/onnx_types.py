"""The types of an ONNX Runtime type constraint, which is a C++ expression.

Reading an expression gives terms: a type such as `float32` or `seq(int64)`, or a reference such as
`seq(@AllIRv4)` to a list that is defined elsewhere. References are followed once all files are read.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from kernelwright.cxx.conditions import defined
from kernelwright.cxx.extents import block_statements, extent
from kernelwright.cxx.fragments import macro_arguments, split_list, tidy, without_space
from kernelwright.cxx.limits import MAX_NESTING, LimitError
from kernelwright.cxx.variants import Builds
from kernelwright.dialects.scan import onnxruntime as known
from kernelwright.scan.dtypes import canonical_dtype, is_known_dtype
from kernelwright.scan.frameworks.chains import last_name
from kernelwright.scan.model import Kernel

if TYPE_CHECKING:
    from kernelwright.scan.tree import Tree

REFERENCE = "@"

# Templates whose arguments are element types, or else type lists, and what each makes of an element.
_OF_ELEMENTS = {
    "GetTensorType": "{}",
    "GetSequenceTensorType": "seq({})",
    "GetSparseTensorType": "sparse({})",
    "BuildKernelDefConstraints": "{}",
    "BuildKernelDefSparseConstraints": "sparse({})",
    "TypeList": "{}",
    "mp_list": "{}",
}
_OF_LISTS = {
    "BuildKernelDefConstraintsFromTypeList": "{}",
    "BuildKernelDefSparseConstraintsFromTypeList": "sparse({})",
    "mp_append": "{}",
    "mp_set_union": "{}",
    "mp_unique": "{}",
}
_NAME = re.compile(r"(?<![\w.])(?:\w+\s*::\s*)*+(\w+)\s*(<|\(\s*\)|\()?")
_DEFINITION = re.compile(
    r"using\s+(?P<alias>\w+)\s*=|auto\b\s*&?\s*(?P<deduced>\w+)\s*=(?=\s*(?:BuildKernelDef|DataTypeImpl\b))"
    r"|MLDataType>\s*&?\s*(?:(?P<function>\w+)\s*\(\s*\)\s*(?=\{)|(?P<variable>\w+)\s*(?=[={]))"
)
_BUILT_IN = re.compile(
    r"All(FixedSize|IEEEFloat|Numeric|)((?:Optional|Tensor|SequenceTensor|And)+)Types(?:IRv(\d+))?"
)


def read_terms(text: str, depth: int = 0) -> list[str]:
    """Every type that an expression, a type list or a function's body brings together."""
    if depth > MAX_NESTING:
        raise LimitError(f"type lists nest more than {MAX_NESTING} deep")
    terms: list[str] = []
    position, whole = 0, text.strip(" \n\t;:=")  # A name alone is a list's; among others, a variable's.
    while match := _NAME.search(text, position):
        name, follows, position = match[1], match[2], match.end()
        if follows == "<":
            arguments, position = split_list(text, position)
            terms += _template_terms(name, arguments, depth)
        elif name.startswith("ORT_OP_KERNEL_ARG_ENABLED_TYPE_LIST") and follows == "(":
            arguments, position = macro_arguments(text, position - 1) or ([], len(text))
            terms.append(REFERENCE + argument_key(arguments))
        elif (follows and follows != "(") or match[0].strip() == whole:
            terms.append(_element(name))
    return list(dict.fromkeys(terms))


def argument_key(arguments: Iterable[str]) -> str:
    """The name of the types that `ORT_SPECIFY_OP_KERNEL_ARG_...` gives one argument of one operator."""
    return ".".join(map(without_space, arguments))


def _template_terms(name: str, arguments: list[str], depth: int) -> list[str]:
    if name in _OF_ELEMENTS:
        return [_OF_ELEMENTS[name].format(_element(each)) for each in arguments]
    if name in _OF_LISTS:
        return [_OF_LISTS[name].format(term) for each in arguments for term in read_terms(each, depth + 1)]
    if name in ("mp_push_back", "mp_push_front") and arguments:
        return [*read_terms(arguments[0], depth + 1), *map(_element, arguments[1:])]
    if name == "GetType":
        return [_container(each) for each in arguments]
    # What else works on lists may also take types away, so nothing is guessed.
    return [] if name == "vector" else [f"{name}<{tidy(','.join(arguments))}>"]


def _element(text: str) -> str:
    """A type that is not known may be an alias of one that is."""
    dtype, name = canonical_dtype(text), last_name(text)
    return REFERENCE + name if not is_known_dtype(dtype) and name.isidentifier() else dtype


def _container(text: str) -> str:
    """`seq(map(string,float32))` for a `std::vector` of such `std::map`s."""
    names = {"vector": "seq", "map": "map"}
    text = re.sub(
        r"[\w:]+", lambda word: names.get(word[0].rpartition(":")[2]) or canonical_dtype(word[0]), text
    )
    return without_space(text).replace("<", "(").replace(">", ")")


class TypeLists:
    """Follows references: in a kernel's file, in what that includes, and in those headers' sources."""

    def __init__(self, tree: "Tree", specified: Mapping[str, Sequence[Kernel]]) -> None:
        self._tree = tree
        self._files = frozenset(tree.files)
        self._specified = specified
        self._indexes: dict[str, dict[str, list[re.Match[str]]]] = {}
        self._homes: dict[tuple[str, str], str | None] = {}
        self._done: dict[tuple[str, str, object], list[str]] = {}

    def resolve(
        self, terms: Iterable[str], file: str, builds: Builds, path: tuple[tuple[str, str], ...] = ()
    ) -> tuple[str, ...]:
        """A reference that leads nowhere stays, without its mark. Raises `SourceError`."""
        types: list[str] = []
        for term in terms:
            before, mark, rest = term.partition(REFERENCE)
            name = rest.rstrip(")")
            if not mark:
                types.append(term)
                continue
            # Lists that each name the one before twice would otherwise take exponential time.
            if (found := self._done.get((name, file, builds.condition))) is None:
                if (name, file) in path or len(path) == MAX_NESTING:
                    raise LimitError(
                        f"the type list `{name}` holds itself, or lies over {MAX_NESTING} lists deep"
                    )
                home, inner = self._follow(name, file, builds)
                found = list(self.resolve(inner, home, builds, (*path, (name, file)))) or [name]
                self._done[name, file, builds.condition] = found
            types += [before + each + rest[len(name) :] for each in found]
        return tuple(dict.fromkeys(types))

    def _follow(self, name: str, file: str, builds: Builds) -> tuple[str, list[str]]:
        for record in self._specified.get(name, ()):
            if builds.meet(record.condition):
                return record.file, record.facts["types"]
        if built_in := _BUILT_IN.fullmatch(name):
            return file, list(self._built_in(*built_in.groups("4"), file=file, builds=builds))
        home = self._home(name, file)
        if home is None:
            return file, []
        source = self._tree.preprocessor(home)
        for match in self._index(home)[name]:
            if not builds.meet(source.condition_at(match.start())):
                continue
            if match["function"]:
                body = block_statements(source, match.end(), 0, builds.condition)
                return home, read_terms(" ".join(text for _, when, text in list(body) if builds.meet(when)))
            return home, read_terms(
                source.expand(extent(source, match.end(), builds, ";").text, match.end(), builds)
            )
        return file, []

    def _built_in(self, family: str, kinds: str, version: str, *, file: str, builds: Builds) -> Iterator[str]:
        if version not in known.ADDED_BY_IR_VERSION:
            return
        elements = {"IEEEFloat": known.IEEE_FLOATS, "Numeric": known.NUMBERS}.get(
            family, (*known.NUMBERS, "bool")
        )
        elements += () if family else ("string",)
        added = known.ADDED_BY_IR_VERSION[version]
        if added and self._lacks_float8(file, builds):
            added = tuple(each for each in added if each not in known.FLOAT8)
        for kind in kinds.split("And"):
            if kind == "Optional":
                # Only the list of optionals alone, and the one that starts with them, grow with the version.
                own = elements + added if kinds.startswith("Optional") else elements
                yield from (
                    form.format(each) for form in ("optional({})", "optional(seq({}))") for each in own
                )
            else:
                yield from (each if kind == "Tensor" else f"seq({each})" for each in elements + added)

    def _lacks_float8(self, file: str, builds: Builds) -> bool:
        environment = self._tree.preprocessor(file).environment
        if environment.closed:
            return known.WITHOUT_FLOAT8 in environment.given
        return builds.meet(defined(known.WITHOUT_FLOAT8))

    def _home(self, name: str, file: str) -> str | None:
        if (name, file) not in self._homes:
            self._homes[name, file] = next((f for f in self._reach(file) if name in self._index(f)), None)
        return self._homes[name, file]

    def _reach(self, file: str) -> Iterator[str]:
        yield file
        headers = []
        for header in self._tree.included_by(file):
            headers.append(header)
            yield header
        yield from (
            source for header in headers if (source := header.rpartition(".")[0] + ".cc") in self._files
        )

    def _index(self, file: str) -> dict[str, list[re.Match[str]]]:
        if file not in self._indexes:
            index = self._indexes[file] = {}
            outline = self._tree.preprocessor(file).outline
            for match in _DEFINITION.finditer(outline.text):
                if match.lastgroup and outline.is_code(match.start()):
                    index.setdefault(match[match.lastgroup], []).append(match)
        return self._indexes[file]
