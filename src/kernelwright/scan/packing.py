"""Findings and signatures as plain tuples, for the cache and for the way back from a worker."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, Related
from kernelwright.core.source import Span
from kernelwright.scan.dialect import Finding
from kernelwright.scan.model import Kernel, Signature

# `marshal` is several times faster than `pickle` here, but takes no subclass of tuple.
Plain = tuple[Any, ...]

_new = tuple.__new__
_signature = partial(_new, Signature)
_SIGNATURE = Kernel._fields.index("signature")


def pack_signatures(signatures: Iterable[Signature]) -> list[Plain]:
    return list(map(tuple, signatures))


def unpack_signatures(packed: Iterable[Plain]) -> list[Signature]:
    return list(map(_signature, packed))


def pack_finding(finding: Finding) -> Plain:
    if isinstance(finding, Diagnostic):
        return _plain_diagnostic(finding)
    if finding.signature is None:
        return tuple(finding)
    return (*finding[:_SIGNATURE], tuple(finding.signature), *finding[_SIGNATURE + 1 :])


def unpack_finding(plain: Plain) -> Finding:
    if len(plain) <= _SIGNATURE:
        return _diagnostic(plain)
    if plain[_SIGNATURE] is not None:
        plain = (*plain[:_SIGNATURE], _signature(plain[_SIGNATURE]), *plain[_SIGNATURE + 1 :])
    return _new(Kernel, plain)


def _plain_diagnostic(fault: Diagnostic) -> Plain:
    related = [(each.message, each.span and tuple(each.span)) for each in fault.related]
    return fault.severity, fault.code, fault.message, fault.span and tuple(fault.span), related, fault.help


def _diagnostic(plain: Plain) -> Diagnostic:
    severity, code, message, span, related, help_text = plain
    notes = tuple(Related(text, place and Span(*place)) for text, place in related)
    return Diagnostic(severity, code, message, span and Span(*span), notes, help_text)
