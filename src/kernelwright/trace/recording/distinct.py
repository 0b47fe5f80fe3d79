"""Each distinct call once, with its count. Addresses, outputs and results do not tell calls apart."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from kernelwright.core.diagnostics import UsageError
from kernelwright.core.tables import printable
from kernelwright.trace.recording.columns import Column, FunctionColumns, grouped
from kernelwright.trace.recording.reader import Recording
from kernelwright.trace.recording.spelling import as_json, as_text, as_yaml
from kernelwright.trace.recording.values import MISSING, Address

_LOG_KEYS = ("function", "call_count")


class DistinctCall(NamedTuple):
    function: str
    arguments: dict[str, Any]
    calls: int


def distinct_calls(recording: Recording) -> Iterator[DistinctCall]:
    """By function, and for each the most frequent first."""
    counts: dict[FunctionColumns, Counter[tuple[Any, ...]]] = {}
    for groups in grouped(recording):
        for _, group in groups:
            raws = [raws for column, raws in group.arguments if _tells_apart(column)]
            counter = counts.setdefault(group.function, Counter())
            counter.update(zip(*raws, strict=True) if raws else {(): group.table.shape[1]})
    for function in sorted(counts, key=lambda each: each.signature.name):
        yield from _decoded(function, counts.pop(function))


def _tells_apart(column: Column) -> bool:
    return column.role in ("integer", "value")


def _decoded(function: FunctionColumns, counter: Counter[tuple[Any, ...]]) -> Iterator[DistinctCall]:
    columns = [column for column in function.arguments if _tells_apart(column)]
    labels = [column.label.removeprefix("*") for column in columns]
    values: dict[str, Any] = {}

    def key_of(value: Any) -> str:
        value = _without_addresses(value)
        values[key := as_text(value)] = value
        return key

    if any(column.role != "integer" for column in columns):
        # Raw values may differ where the values do not: in padding, or in an address inside a struct.
        keys = [
            raws if column.role == "integer" else column.converted(list(raws), key_of)
            for column, raws in zip(columns, zip(*counter, strict=True), strict=True)
        ]
        counts, counter = counter.values(), Counter()
        for key, calls in zip(zip(*keys, strict=True), counts, strict=True):
            counter[key] += calls
    for key in sorted(counter, key=counter.__getitem__, reverse=True):
        arguments = dict(zip(labels, map(values.get, key, key), strict=True))
        yield DistinctCall(function.signature.name, arguments, counter[key])


def _without_addresses(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: _without_addresses(each) for name, each in value.items() if not isinstance(each, Address)
        }
    if isinstance(value, list):
        return [_without_addresses(each) for each in value if not isinstance(each, Address)]
    return MISSING if isinstance(value, Address) else value


def dump_distinct(calls: Iterable[DistinctCall], format: str = "text") -> Iterator[str]:
    """Lines of `text`, of `json`, or of `yaml`, which is a log for `matrix expand`."""
    writers = {"text": _text_line, "json": _json_line, "yaml": _yaml_line}
    if format not in writers:
        raise UsageError(f"distinct calls are written as `text`, `json` or `yaml`, not `{format}`")
    lines = map(writers[format], calls)
    return iter(lambda: "".join(islice(lines, 4096)), "")


def _text_line(call: DistinctCall) -> str:
    known = [f"{name}={as_text(value)}" for name, value in call.arguments.items() if value is not MISSING]
    arguments = ", ".join(known)
    return printable(f"{call.calls:10}  {call.function}({arguments})") + "\n"


def _json_line(call: DistinctCall) -> str:
    return as_json(call._asdict()) + "\n"


_yaml_name = lru_cache(maxsize=4096)(as_yaml)


@lru_cache(maxsize=4096)
def _yaml_key(name: str) -> str:
    """YAML wants a key of more than 1,024 bytes announced."""
    text = as_yaml(name)
    return f"? {text} " if len(text.encode()) > 1000 else text


def _yaml_line(call: DistinctCall) -> str:
    flat = {"function": _yaml_name(call.function)}
    for argument, whole in call.arguments.items():
        for name, value in _flattened(argument, whole):
            while name in flat or name in _LOG_KEYS:
                name += "_"
            flat[name] = str(value) if type(value) is int else as_yaml(value)
    members = ", ".join(f"{_yaml_key(name)}: {text}" for name, text in flat.items())
    return f"- {{{members}, call_count: {call.calls}}}\n"


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """In a test matrix a list means alternatives, so each element gets a key of its own."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{name}_{key}", each)
    elif value is not MISSING:
        yield name, value
