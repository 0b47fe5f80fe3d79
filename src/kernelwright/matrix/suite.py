"""A suite as it is written: its documents, their sections and its dialect."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.inputs import StrPath
from kernelwright.core.source import Span
from kernelwright.core.yaml_data import Map, Seq, load_data
from kernelwright.matrix.dialect import Dialect, infer_dialect, load_dialect
from kernelwright.matrix.includes import splice
from kernelwright.matrix.layout import Layout, read_layout
from kernelwright.matrix.sections import take, take_list, wrong_kind

MAX_RECORDS = 50_000_000

_DICT_LISTS = "Dictionary lists to expand"
_SECTIONS = (
    *("Dialect", "Datatypes", "Arguments", "Defaults", "Tests", "Functions", "Known bugs"),
    *(_DICT_LISTS, "Lists to not expand"),
)


class SuiteOptions(TypedDict, total=False):
    """The keyword arguments of every function that reads a suite."""

    include: Iterable[StrPath]  # Folders to search for includes.
    template: StrPath | None  # A file whose text goes in front of the suite's.
    dialect: StrPath | None  # A name or a file; without it, what the suite declares.
    hipblas_v2: bool  # Enums take their values from `attr_v2`.
    matrices_dir: StrPath | None  # Where rocSPARSE's matrix files are.
    max_records: int | None  # Refuse a suite that expands to more.


class Document(NamedTuple):
    layout: Layout
    defaults: Map
    tests: Sequence[Map]
    dict_lists: tuple[tuple[str, str | None], ...]  # Each key, with the key that its pairs fill.
    unexpanded: frozenset[str]
    functions: Map
    known_bugs: Sequence[Map]


class Suite(NamedTuple):
    dialect: Dialect
    layout: Layout | None  # None if nothing declares `Arguments`.
    documents: tuple[Document, ...]  # Those that have tests.
    matrices_dir: str
    max_records: int
    start: Span
    warnings: tuple[Diagnostic, ...]
    repeated_labels: tuple[Diagnostic, ...]  # These lose no value, so only a check reports them.

    def required_layout(self) -> Layout:
        if self.layout is None:
            raise InputError(error("invalid-value", "this suite declares no `Arguments`", self.start))
        return self.layout


def read_suite(path: StrPath, options: SuiteOptions) -> Suite:
    if unknown := sorted(set(options) - SuiteOptions.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    paths = [os.fspath(each) for each in (options.get("template"), path) if each is not None]
    text = splice(paths, include_folders(options))
    loaded, warnings = load_data(text, text.repeated())
    mappings = [_as_mapping(*document) for document in loaded if document[0]]
    labels = dict(pair for mapping in mappings for pair in _repeated_labels(mapping))
    warnings = [each for each in warnings if each.span not in labels]
    start = Span("<stdin>" if paths[-1] == "-" else paths[-1])
    name = options.get("dialect")
    dialect = infer_dialect(mappings, start) if name is None else load_dialect(os.fspath(name))

    layouts = _Layouts("attr_v2" if options.get("hipblas_v2") else "attr")
    documents = [_read_document(mapping, layouts.of(mapping)) for mapping in mappings if mapping.get("Tests")]
    layout = documents[0].layout if documents else None
    for mapping in mappings:
        warnings += _misspelt_sections(mapping)
        if layout is None and mapping.get("Arguments"):
            layout = layouts.of(mapping)
    if layout and dialect.groups and not _holds_shapes(layout, dialect.groups.keys):
        dialect = dialect._replace(groups=None)
    if not documents:
        warnings.append(warning("no-tests", "this suite has no tests", start))
    matrices_dir = os.fspath(options.get("matrices_dir") or os.curdir)
    limit = options.get("max_records") or MAX_RECORDS
    repeated = tuple(filter(None, labels.values()))
    return Suite(dialect, layout, tuple(documents), matrices_dir, limit, start, tuple(warnings), repeated)


def include_folders(options: SuiteOptions) -> list[str]:
    folders = options.get("include", ())
    return [os.fspath(each) for each in ([folders] if isinstance(folders, str | os.PathLike) else folders)]


def _holds_shapes(layout: Layout, keys: Iterable[str]) -> bool:
    """Earlier hipBLASLt releases have `grouped_gemm` but one size in a record, and expand as usual."""
    return any(layout.fields[key].length for key in keys if key in layout.fields)


def _as_mapping(document: Any, span: Span) -> Map:
    if type(document) is Map:
        return document
    fault = wrong_kind("a suite's document", "a mapping", document, span).diagnostics[0]
    raise InputError(fault.with_help("a log needs a template: pass `-t`" if type(document) is Seq else None))


class _Layouts:
    """Each document includes the same declarations anew. They are read once, and must agree."""

    def __init__(self, attr: str) -> None:
        self.attr = attr
        self.last: tuple[Map, Layout] | None = None

    def of(self, document: Map) -> Layout:
        if self.last and all(
            document.get(key) == self.last[0].get(key) for key in ("Datatypes", "Arguments")
        ):
            return self.last[1]
        layout = read_layout(document, self.attr)
        if self.last and not layout.same_bytes_as(self.last[1]):
            message = "these `Arguments` differ from an earlier document's, but a file has one layout"
            fault = error("layout-change", message, document.key_span("Arguments"))
            raise InputError(fault.with_note("the earlier ones", self.last[0].key_span("Arguments")))
        self.last = document, layout
        return layout


def _read_document(document: Map, layout: Layout) -> Document:
    functions = take(document, "Functions", Map, Map())
    for name in functions:
        take(functions, name, Map)
    return Document(
        layout=layout,
        defaults=take(document, "Defaults", Map, Map()),
        tests=take_list(document, "Tests", Map),
        dict_lists=_read_dict_lists(take(document, _DICT_LISTS, Seq, Seq())),
        unexpanded=frozenset(take_list(document, "Lists to not expand", str)),
        functions=functions,
        known_bugs=take_list(document, "Known bugs", Map),
    )


def _read_dict_lists(entries: Seq) -> tuple[tuple[str, str | None], ...]:
    found: list[tuple[str, str | None]] = []
    for index, entry in enumerate(entries):
        if type(entry) is str:
            found.append((entry, None))
        elif type(entry) is Map and [type(target) for target in entry.values()] == [str]:
            found += entry.items()
        else:
            raise wrong_kind(f"an item of `{_DICT_LISTS}`", "`KEY` or `KEY: KEY`", entry, entries.span(index))
    return tuple(found)


def _repeated_labels(document: Map) -> Iterator[tuple[Span | None, Diagnostic | None]]:
    """Top-level keys that only hold anchors. Each included file may well have its own `Definitions`."""
    for (lost, _), (kept, _) in document.node.repeats() if document.node else ():
        if kept.text not in _SECTIONS:
            found = warning("duplicate-key", f"the label `{kept.text}` is given twice", kept.span)
            found = found.with_note("first given here", lost.span).with_help("its anchors all stay usable")
            yield kept.span, found if kept.span.file == lost.span.file else None


def _misspelt_sections(document: Map) -> Iterator[Diagnostic]:
    """Other top-level keys hold anchors, so only a near miss of an absent section is suspect."""
    advice = {_outline(name): f"did you mean `{name}`?" for name in _SECTIONS if name not in document}
    advice[_outline("include")] = "an include is one line, `include: FILE`, that starts in the first column"
    for key in document:
        if help_text := advice.get(_outline(key)):
            yield warning("unknown-key", f"`{key}` is not a section", document.key_span(key)).with_help(
                help_text
            )


def _outline(name: str) -> str:
    """A name without its case, separators, plural and order of letters."""
    return "".join(sorted(name.lower().removesuffix("s"))).lstrip(" _-")
