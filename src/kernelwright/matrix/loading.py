"""From a suite's file to its records, or to its findings."""

from typing import Unpack

from kernelwright.core.collector import CollectorPaused
from kernelwright.core.diagnostics import Diagnostic, InputError, raise_if_errors
from kernelwright.core.inputs import StrPath
from kernelwright.matrix.duplicates import without_duplicates
from kernelwright.matrix.expansion import Report, expand_suite
from kernelwright.matrix.layout import Layout
from kernelwright.matrix.records import Records
from kernelwright.matrix.suite import SuiteOptions, read_suite


def expand(suite: StrPath, *, progress: Report | None = None, **options: Unpack[SuiteOptions]) -> Records:
    """The records of a suite, or of a log with its template. `-` is standard input.

    `progress` is called with the number of cases done, and their total.
    """
    with CollectorPaused():
        model = read_suite(suite, options)
        blocks, found = expand_suite(model, progress=progress)
        warnings = raise_if_errors(found)
        layout = model.layout or Layout({}, 0, {})
        return Records(without_duplicates(blocks, layout), layout, model.dialect, warnings)


def check(suite: StrPath, **options: Unpack[SuiteOptions]) -> tuple[Diagnostic, ...]:
    """Every error and warning of a suite, and the given values that a quirk of its dialect replaces."""
    from kernelwright.matrix.rule_checks import idle_keys

    with CollectorPaused():
        try:
            model = read_suite(suite, options)
            return (*expand_suite(model, checking=True).diagnostics, *dict.fromkeys(idle_keys(model)))
        except InputError as failure:
            return failure.diagnostics
