"""A recording for a timeline viewer."""

from collections.abc import Iterator

from kernelwright.core.diagnostics import UsageError
from kernelwright.trace.recording.chrome import chrome_trace
from kernelwright.trace.recording.perfetto import perfetto_trace
from kernelwright.trace.recording.reader import Recording


def export(recording: Recording, format: str = "perfetto") -> Iterator[bytes]:
    """The chosen calls as `perfetto` or as `chrome` JSON, in pieces. An unfinished call is an instant."""
    if format not in ("perfetto", "chrome"):
        raise UsageError(f"a recording is exported as `perfetto` or `chrome`, not `{format}`")
    return perfetto_trace(recording) if format == "perfetto" else chrome_trace(recording)
