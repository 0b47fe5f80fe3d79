"""YAML as dicts, lists and values, for inputs too large to keep a node for every scalar.

Places are worked out only when one is asked for. Two shortcuts spare libyaml most of a large suite:

- A one-line mapping of simple scalars, such as `{M: 64, N: 32}`, is split directly.
- Top-level pairs that many documents repeat, as an included file gives, are read once.

In both cases libyaml sees a placeholder of the same length. If one turns up anywhere but where it is
expected, the shortcut was not sound, and the text is read again without it.
"""

import re
from collections.abc import Sequence
from math import copysign
from typing import Any, NamedTuple, TypeGuard

from kernelwright.core import yaml
from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.source import Source, Span

_PLACEHOLDER = "^"
_EXCERPT = "^: &kernelwright-excerpt ^"
# libyaml lets a line start with a tab after a placeholder, but not after what that stands for.
_NO_TAB_FOLLOWS = r"(?![ \r\n]*+\t)"
_ONE_LINE_MAPPING = re.compile(r"""\{[-+A-Za-z0-9_.,:'" *?]{4,}+\}""" + _NO_TAB_FOLLOWS)
_SIMPLE_PAIR = re.compile(r""" *(\w{1,99}) {0,99}: +(?:([-+]?[\w.]+(?:[-+]\d+)?)|'([^']*)'|"([^"]*)") *""")


class Map(dict[str, Any]):
    """A mapping that can say where its keys and values stand. Keys are always text."""

    __slots__ = ("bases", "node", "source", "start")

    source: Source
    start: int
    node: yaml.Mapping | None  # None for a one-line mapping that took the shortcut.
    bases: "list[Map]"  # What `<<` merges, if there is a node.

    @property
    def place(self) -> Span:
        return self.source.span(self.start)

    def key_span(self, key: str) -> Span:
        return self._find(key, 0)

    def span(self, key: str) -> Span:
        """Where the key's value stands; for an alias, where its anchor does."""
        return self._find(key, 1)

    def _find(self, key: str, side: int) -> Span:
        if self.node is None:
            return self._find_in_line(key, side)
        for pair in reversed(self.node.pairs):
            if pair[0].text == key:
                return pair[side].span
        return next(base for base in self.bases if key in base)._find(key, side)

    def _find_in_line(self, key: str, side: int) -> Span:
        text, offset = self.source.text, self.start + 1
        while (pair := _SIMPLE_PAIR.match(text, offset)) and pair[1] != key:
            offset = pair.end() + 1
        assert pair is not None
        return self.source.span(*pair.span((side and pair.lastindex) or 1))


class Seq(list[Any]):
    """A list that can say where its items stand."""

    __slots__ = ("node",)

    node: yaml.Sequence

    @property
    def place(self) -> Span:
        return self.node.span

    def span(self, index: int) -> Span:
        return self.node.items[index].span


Loaded = tuple[list[tuple[Any, Span]], list[Diagnostic]]


def load_data(source: Source, repeated: Sequence[tuple[int, int]] = ()) -> Loaded:
    """Each document with its place, and a warning for each repeated key.

    `repeated` gives, in order, the start and end of runs of whole lines that occur more than once.
    """
    with CollectorPaused():
        for excerpts in [repeated, ()] if repeated else [()]:
            try:
                reader = _Reader()
                return reader.read(reader.nodes_by_shortcuts(source, excerpts))
            except (InputError, _UnsoundShortcutError):
                continue
        return _Reader().read(yaml.load_all(source))


def describe(value: object) -> str:
    """What a message calls a value of the wrong kind."""
    if isinstance(value, dict | list | tuple):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, bool):
        return "`true`" if value else "`false`"
    return "nothing" if value is None else f"`{value}`"


class _UnsoundShortcutError(Exception):
    pass


class _View(Source):
    """Some of a text, or the text with placeholders. Its places are those of the original."""

    __slots__ = ("mappings", "original", "shift")

    def __init__(self, original: Source, text: str, shift: int) -> None:
        super().__init__(original.name, text)
        self.original = original
        self.shift = shift
        self.mappings: dict[int, Map] = {}  # What the placeholder at each offset stands for.

    def span(self, start: int, end: int | None = None) -> Span:
        return self.original.span(start + self.shift, None if end is None else end + self.shift)


class _Excerpt(NamedTuple):
    pairs: list[tuple[yaml.Scalar, yaml.Node]]
    anchors: yaml.Anchors


class _PlainValues(dict[str, Any]):
    """The value of each plain scalar seen so far. Raises `InputError` without a useful place."""

    def __missing__(self, text: str) -> Any:
        if text.isascii() and text.isdecimal() and text[0] != "0" and len(text) < 30:
            value: Any = int(text)
        else:
            value = _value_of(yaml.Scalar(Source("", text), 0, 0, text, None))
        self[text] = value
        return value


class _Pairs(dict[str, tuple[str, Any]]):
    """The key and value that each text such as ` M: 64` stands for."""

    def __init__(self, values: _PlainValues) -> None:
        self.values_by_text = values

    def __missing__(self, text: str) -> tuple[str, Any]:
        pair = _SIMPLE_PAIR.fullmatch(text)
        if pair is None:
            raise KeyError(text)
        key, plain, single, double = pair.groups()
        result = self[text] = key, self.values_by_text[plain] if plain else single or double or ""
        return result


def _value_of(node: yaml.Scalar) -> Any:
    value = node.value
    # PyYAML computes its NaN, so the sign depends on the processor. This is x86-64's.
    return copysign(value, -1.0) if isinstance(value, float) and value != value else value


def _is_block_of_pairs(node: yaml.Node) -> TypeGuard[yaml.Mapping]:
    return type(node) is yaml.Mapping and node.span.column == 1 and node.source.text[node.start] not in "{&!"


def _may_go_on(node: yaml.Node) -> bool:
    """Whether it may end in a block scalar, to which even a following comment can belong."""
    while not isinstance(node, yaml.Scalar):
        inner = node.items if isinstance(node, yaml.Sequence) else [value for _, value in node.pairs]
        if not inner:
            return False
        node = inner[-1]
    return any(sign in node.source.text[node.start : node.end] for sign in "|>")


class _Reader:
    def __init__(self) -> None:
        self.values = _PlainValues()
        self.pair_of = _Pairs(self.values).__getitem__
        self.shortened = False
        self.done: dict[int, Any] = {}  # By node, so that an alias is its anchor's own object.
        self.warnings: list[Diagnostic] = []

    def read(self, nodes: list[yaml.Node]) -> Loaded:
        return [(self._data(node), node.span) for node in nodes], self.warnings

    def nodes_by_shortcuts(self, source: Source, repeated: Sequence[tuple[int, int]]) -> list[yaml.Node]:
        known: dict[str, _Excerpt | None] = {}
        excerpts: dict[int, _Excerpt] = {}
        parts, position = [], 0
        for start, end in repeated:
            text = source.text[start:end]
            if text not in known:
                known[text] = self._excerpt(source, text, start)
            if (excerpt := known[text]) and re.compile(_NO_TAB_FOLLOWS).match(source.text, end):
                excerpts[start] = excerpt
                parts += [source.text[position:start], _EXCERPT.ljust(end - start - 1), "\n"]
                position = end
        view = self._shortened(source, "".join([*parts, source.text[position:]]), 0)
        brought = {start + _EXCERPT.index("&"): excerpt.anchors for start, excerpt in excerpts.items()}
        nodes = [node for node, _ in yaml.load_with_anchors(view, brought)]
        for node in filter(_is_block_of_pairs, nodes if excerpts else ()):
            pairs, node.pairs = node.pairs, []
            for key, value in pairs:
                stands_in = (
                    key.start in excerpts and type(value) is yaml.Scalar and value.text == _PLACEHOLDER
                )
                node.pairs += excerpts.pop(key.start).pairs if stands_in else [(key, value)]
        if excerpts:
            raise _UnsoundShortcutError
        return nodes

    def _excerpt(self, source: Source, text: str, start: int) -> _Excerpt | None:
        """The text's pairs, if it means the same by itself as it does at the top of any document."""
        if len(text) <= len(_EXCERPT) or any(mark in f"\n{text}" for mark in ("\n---", "\n...", "\n%")):
            return None
        try:
            documents = yaml.load_with_anchors(self._shortened(source, text, start), {})
        except InputError:
            return None
        if len(documents) != 1 or not _is_block_of_pairs(node := documents[0][0]) or _may_go_on(node):
            return None
        return _Excerpt(node.pairs, documents[0][1])

    def _shortened(self, source: Source, text: str, shift: int) -> _View:
        view = _View(source, "", shift)

        def shorten(found: re.Match[str]) -> str:
            parts = found[0][1:-1].split(",")
            try:
                mapping = Map(map(self.pair_of, parts))
            except KeyError:
                return found[0]
            if len(mapping) != len(parts):
                return found[0]
            start, end = found.span()
            mapping.source, mapping.start, mapping.node = source, start + shift, None
            view.mappings[start] = mapping
            return _PLACEHOLDER.ljust(end - start)

        view.text = _ONE_LINE_MAPPING.sub(shorten, text)
        self.shortened = self.shortened or bool(view.mappings)
        return view

    def _data(self, node: yaml.Node) -> Any:
        if type(node) is yaml.Scalar:
            text = node.text
            if _PLACEHOLDER in text and self.shortened:
                assert type(node.source) is _View
                if text != _PLACEHOLDER or node.tag or node.end - 1 not in node.source.mappings:
                    raise _UnsoundShortcutError
                return node.source.mappings[node.end - 1]
            if node.tag:
                return _value_of(node)
            try:
                return self.values[text]
            except InputError:
                return node.value  # Fails again, this time with its place.
        data = self.done.get(id(node))
        if data is None:
            if type(node) is yaml.Sequence:
                data = Seq(map(self._data, node.items))
                data.node = node
            else:
                assert isinstance(node, yaml.Mapping)
                data = self._mapping(node)
            self.done[id(node)] = data
        return data

    def _mapping(self, node: yaml.Mapping) -> Map:
        data = self._data
        mapping = Map([(key.text, data(value)) for key, value in node.pairs])
        mapping.source, mapping.start, mapping.node = node.source, node.start, node
        if self.shortened and _PLACEHOLDER in "".join(mapping):
            raise _UnsoundShortcutError
        if len(mapping) != len(node.pairs):
            for (lost, _), (kept, _) in node.repeats():
                message = f"`{kept.text}` is given twice, and its first value is lost"
                found = warning("duplicate-key", message, kept.span)
                self.warnings.append(found.with_note("first given here", lost.span))
        if "<<" in mapping:
            self._merge(mapping, node)
        return mapping

    def _merge(self, mapping: Map, node: yaml.Mapping) -> None:
        del mapping["<<"]
        mapping.bases = []
        # Within one `<<` the earlier source wins; of several `<<`, the later.
        for key, value in reversed(node.pairs):
            if key.text == "<<":
                sources = self._data(value)
                for base in sources if type(sources) is Seq else [sources]:
                    if type(base) is not Map:
                        raise InputError(error("invalid-value", "`<<` merges mappings only", key.span))
                    mapping.bases.append(base)
        for base in mapping.bases:
            for name, inherited in base.items():
                mapping.setdefault(name, inherited)
