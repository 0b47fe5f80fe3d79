"""A recording in the JSON form of Chrome's Trace Event format."""

from collections.abc import Iterator

from kernelwright.trace.recording.columns import Group, in_time_order
from kernelwright.trace.recording.layout import FAILED, UNFINISHED
from kernelwright.trace.recording.lines import Lines
from kernelwright.trace.recording.reader import Recording
from kernelwright.trace.recording.spelling import as_json
from kernelwright.trace.recording.timeline import DURATION, START, THREAD

# Times are in microseconds. An exponent keeps the nanoseconds, and is quicker to write than a fraction.
_MICROSECONDS = "%de-3"


def chrome_trace(recording: Recording) -> Iterator[bytes]:
    yield b'{"displayTimeUnit": "ns", "traceEvents": [\n'
    separator = ""
    for event in _names(recording):
        yield f"{separator}{as_json(event)}".encode()
        separator = ",\n"
    # A call has a thread, so a name has been written before it.
    for events in in_time_order(recording, lambda group: _events(recording, group)):
        yield "".join(events).encode()
    yield b"\n]}\n"


def _names(recording: Recording) -> Iterator[dict[str, object]]:
    threads = recording.threads.values()
    for pid in dict.fromkeys(thread.pid for thread in threads):
        name = recording.coverage.programs.get(pid, "")
        yield {"name": "process_name", "ph": "M", "pid": pid, "args": {"name": name}}
    for pid, tid, name in threads:
        yield {"name": "thread_name", "ph": "M", "pid": pid, "tid": tid, "args": {"name": name}}


def _events(recording: Recording, group: Group) -> list[str]:
    table, lines = group.table, Lines(group)
    lines.text(f',\n{{"name": {as_json(group.function.signature.name)}, ')
    if group.state == UNFINISHED:
        lines.numbers(f'"cat": "unfinished", "ph": "i", "ts": {_MICROSECONDS}', table[START])
    else:
        lines.text('"cat": "failed", ' * (group.state == FAILED))
        lines.numbers(
            f'"ph": "X", "ts": {_MICROSECONDS}, "dur": {_MICROSECONDS}', table[START], table[DURATION]
        )
    lines.each(table[THREAD], lambda thread: ', "pid": {}, "tid": {}'.format(*recording.threads[thread]))
    lines.text(', "args": {')
    lines.json_members(group.arguments + group.results)
    lines.text("}}")
    return lines.finish()
