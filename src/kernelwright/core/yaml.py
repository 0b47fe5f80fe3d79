"""The one YAML loader: YAML 1.1 nodes that keep their place, their spelling and repeated keys.

libyaml parses; the nodes are built here from its events, without recursion, so that nesting and the
growth of aliases are refused before they cost anything. Nothing in the input is ever run.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import yaml

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import InputError, error
from kernelwright.core.source import Source, Span

MAX_DEPTH = 100
MAX_ALIASED = 2_000_000  # Values that the aliases of one document stand for, counted at each use.
MAX_NUMBER_LENGTH = 400

Value = None | bool | int | float | str

_TAG_PREFIX = "tag:yaml.org,2002:"
_SCALAR_KINDS = ("null", "bool", "int", "float", "str")
_RESOLVERS: Any = yaml.resolver.Resolver.yaml_implicit_resolvers


class Scalar:
    """`text` is the spelling, which is what a name needs; `value` is what YAML 1.1 makes of it."""

    __slots__ = ("end", "source", "start", "tag", "text")

    def __init__(self, source: Source, start: int, end: int, text: str, tag: str | None) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.text = text
        self.tag = tag  # None if plain, "str" if quoted, or the kind that an explicit tag names.

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.end)

    def span_of(self, start: int, end: int) -> Span:
        """The place of `text[start:end]`, or of the whole scalar where escapes hide it."""
        word = self.text[start:end].split(" ")[0]
        if not word:
            return self.span
        # Folded lines move the text, so count the occurrences instead of the characters.
        found = self.start - 1
        for _ in range(self.text.count(word, 0, start) + 1):
            found = self.source.text.find(word, found + 1, self.end)
            if found < 0:
                return self.span
        return self.source.span(found, found + end - start)

    @property
    def kind(self) -> str:
        """One of null, bool, int, float and str. A date is text."""
        return self.tag or _implicit_kind(self.text)

    @property
    def value(self) -> Value:
        kind = self.kind
        if kind == "str":
            return self.text
        try:
            return _construct(kind, self.text)
        except (ValueError, LookupError, OverflowError):
            raise InputError(error("invalid-value", f"this is not a valid `{kind}`", self.span)) from None


class Sequence:
    __slots__ = ("items", "source", "start")

    def __init__(self, source: Source, start: int, items: list["Node"]) -> None:
        self.source = source
        self.start = start
        self.items = items

    @property
    def span(self) -> Span:
        return self.source.span(self.start)


class Mapping:
    """`pairs` holds every pair as written: repeated keys and `<<` are the caller's to judge."""

    __slots__ = ("pairs", "source", "start")

    def __init__(self, source: Source, start: int, pairs: list[tuple[Scalar, "Node"]]) -> None:
        self.source = source
        self.start = start
        self.pairs = pairs

    @property
    def span(self) -> Span:
        return self.source.span(self.start)

    def merged(self) -> dict[str, tuple[Scalar, "Node"]]:
        """The pairs that count: own keys win over `<<`, earlier sources over later, the last repeat."""
        inherited: dict[str, tuple[Scalar, Node]] = {}
        own = {}
        for pair in self.pairs:
            key, value = pair
            if key.text != "<<" or key.tag:
                own[key.text] = pair
                continue
            for base in reversed(value.items) if isinstance(value, Sequence) else [value]:
                if not isinstance(base, Mapping):
                    raise InputError(error("invalid-value", "`<<` merges mappings only", key.span))
                inherited.update(base.merged())
        return inherited | own if inherited else own

    def repeats(self) -> Iterator[tuple[tuple[Scalar, "Node"], tuple[Scalar, "Node"]]]:
        """Each pair whose key is written again, with the pair that replaces it."""
        seen: dict[str, tuple[Scalar, Node]] = {}
        for pair in self.pairs:
            key = pair[0].text
            if key in seen and key != "<<":
                yield seen[key], pair
            seen[key] = pair


# An alias is its anchor's node itself, so it has the anchor's place.
Node = Scalar | Sequence | Mapping
Anchors = dict[str, tuple[Node, int, int]]  # With each node's size and height.


def load_all(source: Source) -> list[Node]:
    """Each document of a stream. For spliced includes, pass a `Source` that overrides `span`."""
    return [node for node, _ in load_with_anchors(source, {})]


def load_with_anchors(source: Source, brought: dict[int, Anchors]) -> list[tuple[Node, Anchors]]:
    """For text read in parts: an anchored scalar at an offset in `brought` brings those anchors."""
    parser: Any = yaml.CBaseLoader(source.text)
    documents = []
    try:
        with CollectorPaused():
            for event in iter(parser.get_event, None):
                if type(event) is yaml.DocumentStartEvent:
                    documents.append(_compose(source, parser.get_event, brought))
    except yaml.MarkedYAMLError as failure:
        raise _syntax_error(source, failure) from None
    except yaml.reader.ReaderError as failure:
        offset = len(source.text.encode()[: failure.position].decode(errors="ignore"))
        raise InputError(error("syntax-error", str(failure.reason), source.span(offset))) from None
    return documents


def load(source: Source) -> Node | None:
    """The one document of a file, or None if it holds nothing."""
    documents = [node for node in load_all(source) if not is_null(node)]
    if len(documents) > 1:
        raise InputError(error("syntax-error", "a second YAML document starts here", documents[1].span))
    return documents[0] if documents else None


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.kind == "null"


def describe(node: Node) -> str:
    """What a message calls a node of the wrong kind."""
    if isinstance(node, Scalar):
        return "nothing" if is_null(node) else f"`{node.text}`"
    return "a list" if isinstance(node, Sequence) else "a mapping"


def _compose(
    source: Source, next_event: Callable[[], Any], brought: dict[int, Anchors]
) -> tuple[Node, Anchors]:
    anchors: Anchors = {}
    open_collections: list[tuple[Any, list[Node], int, int]] = []
    children: list[Node] = []
    size = height = 0  # Nodes so far with aliases expanded, and the height of the tallest of `children`.
    aliased = 0
    scalar_event, alias_event = yaml.ScalarEvent, yaml.AliasEvent
    while True:
        event = next_event()
        event_type = type(event)
        if event_type is scalar_event:
            tag = _explicit_kind(source, event) if event.tag else ("str" if event.style else None)
            node: Node = Scalar(source, event.start_mark.index, event.end_mark.index, event.value, tag)
            children.append(node)
            size += 1
            if event.anchor:
                anchors[event.anchor] = (node, 1, 0)
                anchors.update(brought.get(node.start, ()))
        elif event_type is yaml.MappingStartEvent or event_type is yaml.SequenceStartEvent:
            open_collections.append((event, children, size, height))
            children, height = [], 0
            if len(open_collections) > MAX_DEPTH:
                raise _too_deep(source, event)
        elif event_type is yaml.MappingEndEvent or event_type is yaml.SequenceEndEvent:
            start, siblings, size_before, siblings_height = open_collections.pop()
            node = _collection(source, start, children)
            size += 1
            if start.anchor:
                anchors[start.anchor] = (node, size - size_before, height + 1)
            children, height = siblings, max(siblings_height, height + 1)
            children.append(node)
        elif event_type is alias_event:
            if event.anchor not in anchors:
                message = f"no complete value is anchored as `&{event.anchor}` before this alias"
                fault = error("syntax-error", message, _event_span(source, event))
                raise InputError(fault.suggest(event.anchor, anchors))
            node, node_size, node_height = anchors[event.anchor]
            children.append(node)
            size, aliased, height = size + node_size, aliased + node_size, max(height, node_height)
            if len(open_collections) + node_height > MAX_DEPTH:
                raise _too_deep(source, event)
            if aliased > MAX_ALIASED:
                message = f"the aliases of this document stand for more than {MAX_ALIASED:,} values"
                raise InputError(error("limit-exceeded", message, _event_span(source, event)))
        else:
            return children[0], anchors


def _collection(source: Source, start: Any, children: list[Any]) -> Node:
    if start.tag not in (None, "!", _TAG_PREFIX + "seq", _TAG_PREFIX + "map"):
        raise _unknown_tag(source, start)
    offset = start.start_mark.index
    if type(start) is yaml.SequenceStartEvent:
        return Sequence(source, offset, children)
    keys = children[::2]
    for key in keys:
        if type(key) is not Scalar:
            raise InputError(error("syntax-error", f"a key cannot be {describe(key)}", key.span))
    return Mapping(source, offset, list(zip(keys, children[1::2], strict=True)))


def _explicit_kind(source: Source, event: Any) -> str:
    kind: str = "str" if event.tag == "!" else event.tag.removeprefix(_TAG_PREFIX)
    if kind not in _SCALAR_KINDS:
        raise _unknown_tag(source, event)
    return kind


def _implicit_kind(text: str) -> str:
    for tag, pattern in _RESOLVERS.get(text[:1], ()):
        if pattern.match(text):
            kind: str = tag.removeprefix(_TAG_PREFIX)
            return kind if kind in _SCALAR_KINDS else "str"
    return "str"


def _construct(kind: str, text: str) -> Value:
    if len(text) > MAX_NUMBER_LENGTH:
        raise ValueError(text)
    construct = getattr(_constructor(), f"construct_yaml_{kind}")
    value: Value = construct(yaml.ScalarNode(_TAG_PREFIX + kind, text))
    return value


@cache
def _constructor() -> yaml.constructor.SafeConstructor:
    return yaml.constructor.SafeConstructor()


def _event_span(source: Source, event: Any) -> Span:
    return source.span(event.start_mark.index, event.end_mark.index)


def _too_deep(source: Source, event: Any) -> InputError:
    message = f"values are nested more than {MAX_DEPTH} deep"
    return InputError(error("limit-exceeded", message, _event_span(source, event)))


def _unknown_tag(source: Source, event: Any) -> InputError:
    message = f"the tag `{event.tag.replace(_TAG_PREFIX, '!!')}` is not plain data"
    return InputError(error("syntax-error", message, _event_span(source, event)))


def _syntax_error(source: Source, failure: yaml.MarkedYAMLError) -> InputError:
    offset = failure.problem_mark.index if failure.problem_mark else 0
    fault = error("syntax-error", failure.problem or "this is not YAML", source.span(offset))
    if (context := failure.context_mark) and context.index != offset:
        fault = fault.with_note(f"{failure.context} that starts here", source.span(context.index))
    if source.text[offset : offset + 1] == "\t":
        fault = fault.with_help("YAML is indented with spaces, not tabs")
    return InputError(fault)
