"""From a C library's header to stable IDs, tracing callbacks and recordings of its calls."""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.trace.diff import ApiDiff as ApiDiff
    from kernelwright.trace.diff import diff_headers as diff_headers
    from kernelwright.trace.headers.generate import GeneratedHeader as GeneratedHeader
    from kernelwright.trace.headers.generate import generate_header as generate_header
    from kernelwright.trace.model import Api as Api
    from kernelwright.trace.patch import Patch as Patch
    from kernelwright.trace.patch import plan_patch as plan_patch
    from kernelwright.trace.reader import read_api as read_api
    from kernelwright.trace.recording.calls import Call as Call
    from kernelwright.trace.recording.calls import dump as dump
    from kernelwright.trace.recording.calls import read_calls as read_calls
    from kernelwright.trace.recording.distinct import DistinctCall as DistinctCall
    from kernelwright.trace.recording.distinct import distinct_calls as distinct_calls
    from kernelwright.trace.recording.distinct import dump_distinct as dump_distinct
    from kernelwright.trace.recording.exporting import export as export
    from kernelwright.trace.recording.reader import Recording as Recording
    from kernelwright.trace.recording.reader import open_recording as open_recording
    from kernelwright.trace.recording.statistics import Report as Report
    from kernelwright.trace.recording.statistics import report as report
    from kernelwright.trace.recording.values import MISSING as MISSING
    from kernelwright.trace.recording.values import Address as Address
    from kernelwright.trace.recording.values import CutString as CutString
    from kernelwright.trace.recording.values import Name as Name
    from kernelwright.trace.tracer.launch import prepare_recording as prepare_recording
    from kernelwright.trace.tracer.launch import record as record
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "diff": ["ApiDiff", "diff_headers"],
            "headers.generate": ["GeneratedHeader", "generate_header"],
            "model": ["Api"],
            "patch": ["Patch", "plan_patch"],
            "reader": ["read_api"],
            "recording.calls": ["Call", "dump", "read_calls"],
            "recording.distinct": ["DistinctCall", "distinct_calls", "dump_distinct"],
            "recording.exporting": ["export"],
            "recording.reader": ["Recording", "open_recording"],
            "recording.statistics": ["Report", "report"],
            "recording.values": ["MISSING", "Address", "CutString", "Name"],
            "tracer.launch": ["prepare_recording", "record"],
        },
    )
