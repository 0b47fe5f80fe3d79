"""Findings and signatures as bytes, for the cache and for the way back from a worker."""

import marshal
from collections.abc import Iterable
from functools import partial
from typing import Any

from kernelwright.core.diagnostics import Diagnostic, Related
from kernelwright.core.source import Span
from kernelwright.scan.dialect import Finding
from kernelwright.scan.model import Kernel, Signature

# `marshal` is several times faster than `pickle` here, but takes only plain tuples.
_new = tuple.__new__
_signature = partial(_new, Signature)
_SIGNATURE = Kernel._fields.index("signature")


def pack_signatures(signatures: Iterable[Signature]) -> bytes:
    return marshal.dumps(list(map(tuple, signatures)))


def unpack_signatures(data: bytes) -> list[Signature]:
    return list(map(_signature, marshal.loads(data)))


def pack_findings(findings: Iterable[Finding]) -> bytes:
    return marshal.dumps(
        [_plain_kernel(f) if isinstance(f, Kernel) else _plain_diagnostic(f) for f in findings]
    )


def unpack_findings(data: bytes) -> list[Finding]:
    return [
        _kernel(plain) if len(plain) > _SIGNATURE else _diagnostic(plain) for plain in marshal.loads(data)
    ]


def _plain_kernel(kernel: Kernel) -> tuple[Any, ...]:
    if kernel.signature is None:
        return tuple(kernel)
    return (*kernel[:_SIGNATURE], tuple(kernel.signature), *kernel[_SIGNATURE + 1 :])


def _kernel(plain: tuple[Any, ...]) -> Kernel:
    if plain[_SIGNATURE] is not None:
        plain = (*plain[:_SIGNATURE], _signature(plain[_SIGNATURE]), *plain[_SIGNATURE + 1 :])
    return _new(Kernel, plain)


def _plain_diagnostic(fault: Diagnostic) -> tuple[Any, ...]:
    related = [(each.message, each.span and tuple(each.span)) for each in fault.related]
    return fault.severity, fault.code, fault.message, fault.span and tuple(fault.span), related, fault.help


def _diagnostic(plain: tuple[Any, ...]) -> Diagnostic:
    severity, code, message, span, related, help_text = plain
    notes = tuple(Related(text, place and Span(*place)) for text, place in related)
    return Diagnostic(severity, code, message, span and Span(*span), notes, help_text)
