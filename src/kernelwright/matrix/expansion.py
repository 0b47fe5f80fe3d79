"""Expanding a whole suite into blocks, with everything that is wrong with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kernelwright.core.diagnostics import Diagnostic, InputError, error, warning
from kernelwright.core.source import Span
from kernelwright.matrix.blocks import Block
from kernelwright.matrix.columns import TooWideError
from kernelwright.matrix.encoding import Encoder
from kernelwright.matrix.evaluation import Evaluator
from kernelwright.matrix.keys import KeyChecker
from kernelwright.matrix.known_bugs import KnownBugs, Usage, unused_entries
from kernelwright.matrix.plan import Row, Rows, parts_of, rows_of, size_of
from kernelwright.matrix.planner import Planner
from kernelwright.matrix.provenance import Test
from kernelwright.matrix.suite import Suite

# Small tests, such as the lines of a log, are evaluated together as the rows of one axis.
_SMALL_TEST = 24
_BATCH = 8192
_MAX_ERRORS = 100

Report = Callable[[int, int], None]


class Expansion(NamedTuple):
    blocks: list[Block]  # With their duplicates.
    diagnostics: list[Diagnostic]


def expand_suite(
    suite: Suite, *, checking: bool = False, reducing: bool = False, progress: Report | None = None
) -> Expansion:
    """With `reducing`, a test that is one product may be of any size, since it is never written out."""
    found = [*suite.warnings, *(suite.repeated_labels if checking else ())]
    usages: dict[Span, Usage] = {}
    work = list(_planned(suite, found, usages, checking))
    total = _total(suite, [test for _, tests in work for test in tests], found, reducing)
    blocks: list[Block] = []
    done = checked = errors = 0
    for block in _blocks(work, suite, 1 if reducing else _SMALL_TEST):
        blocks.append(block)
        done += block.grid.size
        if progress:
            progress(done, total)
        errors += sum(each.severity == "error" for each in found[checked:])
        checked = len(found)
        if errors >= _MAX_ERRORS:
            break
    if not errors:
        found += unused_entries(usages)
    return Expansion(blocks, once_per_place(found))


def once_per_place(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """A file may be included many times and a list used by many tests, but a fault is reported once."""
    first: dict[object, Diagnostic] = {}
    for each in found:
        # An error that a rule causes has a message for every row; one is enough for each key.
        subject = each.related[0].message if each.severity == "error" and each.related else each.message
        first.setdefault((each.span, each.code, subject), each)
    files = {name: None for each in first.values() if each.span for name in [each.span.file]}
    order = {name: place for place, name in enumerate(files)}
    return sorted(
        first.values(), key=lambda each: (order[each.span.file], *each.span[1:3]) if each.span else (-1,)
    )


def _planned(
    suite: Suite, found: list[Diagnostic], usages: dict[Span, Usage], checking: bool
) -> Iterator[tuple[Evaluator, list[Test]]]:
    advice: dict[str, str | None] = {}
    layout, encoders = None, {}
    for document in suite.documents:
        if document.layout is not layout:
            layout = document.layout
            encoders = {name: Encoder(field, layout, suite.dialect) for name, field in layout.fields.items()}
        checker = KeyChecker(suite, document, found, advice)
        planner = Planner(suite, document, checker)
        tests = []
        for mapping in document.tests:
            try:
                tests.append(Test(mapping, planner.plan(mapping), document.defaults))
            except InputError as failure:
                if failure.diagnostics[0].code == "limit-exceeded":
                    raise
                found += failure.diagnostics
        bugs = KnownBugs(suite.dialect, document, usages)
        yield (
            Evaluator(
                suite, document, planner.defaults, checker.known, encoders, bugs, found, checking=checking
            ),
            tests,
        )


def _total(suite: Suite, tests: Sequence[Test], found: list[Diagnostic], reducing: bool) -> int:
    sizes = [size_of(test.plan) for test in tests]
    for test, size in zip(tests, sizes, strict=True):
        if not size:
            fault = warning("empty-test", "this test yields no record", test.span)
            found.append(fault.with_help("one of its lists or ranges is empty"))
    if sum(sizes) > suite.max_records and not reducing:
        raise _too_many(suite, tests[sizes.index(max(sizes))])
    return sum(sizes)


def _too_many(suite: Suite, test: Test) -> InputError:
    size = size_of(test.plan)
    count = f"{size:,}" if size < 10**18 else "over 10^18"
    message = f"the suite expands to more than {suite.max_records:,} records; this test gives {count}"
    advice = "shorten its lists, use `matrix reduce`, or raise `--max-records`"
    return InputError(error("limit-exceeded", message, test.span).with_help(advice))


def _blocks(work: list[tuple[Evaluator, list[Test]]], suite: Suite, small: int) -> Iterator[Block]:
    for evaluator, tests in work:
        batch: list[Test] = []
        rows: list[Row] = []
        starts: list[int] = []
        for test in tests:
            size = size_of(test.plan)
            if 0 < size <= small:
                batch.append(test)
                starts.append(len(rows))
                rows += rows_of(test.plan)
            if batch and (size > small or len(rows) >= _BATCH):
                yield evaluator.block([Rows(rows)], batch, starts)
                batch, rows, starts = [], [], []
            if size > small:
                yield from _test_blocks(evaluator, test, suite, whole=size > suite.max_records)
        if batch:
            yield evaluator.block([Rows(rows)], batch, starts)


def _test_blocks(evaluator: Evaluator, test: Test, suite: Suite, *, whole: bool) -> Iterator[Block]:
    """With `whole`, the test is too large to be worked through in parts."""
    for number, part in enumerate(parts_of(test.plan)):
        waiting = [part]
        while waiting:
            if whole and (number > _BATCH or len(waiting) > 1):
                raise _too_many(suite, test)
            part = waiting.pop()
            try:
                yield evaluator.block(part.axes, [test], [-part.start])
            except TooWideError:
                waiting += reversed(part.halves())
