"""Reading `kernelwright.toml` into jobs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kernelwright.cli import TOOLS, verbs_of
from kernelwright.cli.parser import parser_of
from kernelwright.cli.project import VERSION
from kernelwright.cli.project.keys import Command, Key, arguments_of, keys_of, role_of, shared_keys
from kernelwright.core.diagnostics import Diagnostic, UsageError, error, raise_if_errors
from kernelwright.core.documents import locate, parse_toml, require_version
from kernelwright.core.inputs import read_source
from kernelwright.core.source import Source, Span

MAX_FILE_BYTES = 1 << 20

Settings = dict[str, Any]

_OUTPUT_FOLDER = "output-dir"


class Job(NamedTuple):
    """One run of a verb, in the project's folder."""

    command: Command
    settings: Settings
    span: Span  # Its table.

    @property
    def name(self) -> str:
        return " ".join(self.command)

    @property
    def key(self) -> str:
        """Equal for jobs that do the same."""
        return repr((self.command, sorted(self.settings.items())))

    @property
    def output(self) -> str:
        return str(self.settings.get("output", self.settings.get(_OUTPUT_FOLDER, "")))

    @property
    def writes_folder(self) -> bool:
        return _OUTPUT_FOLDER in self.settings

    @property
    def arguments(self) -> Sequence[str]:
        return arguments_of(self.command, self.settings)


class Project(NamedTuple):
    folder: str
    generators: list[Job]
    checks: list[Job]  # Those that the file names; others follow from `tools` and `generators`.
    tools: dict[str, Job]  # Each tool's own table, as a job with no verb.
    check_settings: Settings


def read_project(path: str) -> Project:
    source = read_source(path, limit=MAX_FILE_BYTES)
    document = parse_toml(source)
    require_version(source, document, VERSION)
    reader = _Reader(source)
    project = reader.project(os.path.dirname(path), document)
    raise_if_errors([*reader.faults, *_shared_outputs(project.generators)])
    return project


class _Reader:
    """Collects every fault, so that one run reports them all."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.faults: list[Diagnostic] = []

    def project(self, folder: str, document: Settings) -> Project:
        project = Project(folder, [], [], {}, {})
        for name, table in document.items():
            span = locate(self.source, name)
            if name not in (known := ("version", "check", *TOOLS)):
                self.faults.append(error("unknown-key", f"unknown key `{name}`", span).suggest(name, known))
            elif name == "version":
                continue
            elif not isinstance(table, dict):
                self.faults.append(error("invalid-value", f"`{name}` must be a table: `[{name}]`", span))
            elif name == "check":
                place = self._table_span(name)
                project.check_settings.update(self._valid(table, keys_of(("check",)), place))
            else:
                self._add_tool(project, name, table)
        project.generators.sort(key=lambda job: job.span.line)
        return project

    def _add_tool(self, project: Project, tool: str, table: Settings) -> None:
        verbs = verbs_of(tool)
        span = self._table_span(tool)
        own = {name: value for name, value in table.items() if name not in verbs}
        shared = self._valid(own, shared_keys(tool), span, also_known=list(verbs)) if own else {}
        project.tools[tool] = Job((tool,), shared, span)
        for verb in filter(verbs.__contains__, table):
            tables = table[verb] if isinstance(table[verb], list) else [table[verb]]
            for index, settings in enumerate(tables):
                if job := self._job(
                    (tool, verb), shared, settings, self._table_span(tool, verb, index=index)
                ):
                    (project.checks if role_of(job.command) == "check" else project.generators).append(job)

    def _job(self, command: Command, shared: Settings, table: object, span: Span) -> Job | None:
        earlier_faults = len(self.faults)
        name = ".".join(command)
        if not isinstance(table, dict):
            self.faults.append(error("invalid-value", f"`{name}` must be a table: `[[{name}]]`", span))
            return None
        if role_of(command) is None:
            self.faults.append(error("invalid-value", f"`{name}` neither generates nor checks files", span))
            return None
        keys = keys_of(command)
        settings = {key: value for key, value in shared.items() if key in keys} | self._valid(
            table, keys, span
        )
        job = Job(command, settings, span)
        lacks_output = role_of(command) == "generator" and not job.output
        objection = "needs `output`" if lacks_output else objection_to(job)
        if len(self.faults) == earlier_faults and objection:
            self.faults.append(error("invalid-value", f"`{name}` {objection}", span))
        return job if len(self.faults) == earlier_faults else None

    def _valid(
        self, table: Settings, keys: Mapping[str, Key], span: Span, also_known: Sequence[str] = ()
    ) -> Settings:
        valid = {}
        for name, value in table.items():
            if name in keys and not (wanted := keys[name].objection(value)):
                valid[name] = value
                continue
            place = locate(self.source, name, start=self.source.line_starts()[span.line - 1])
            if name not in keys:
                fault = error("unknown-key", f"unknown key `{name}`", place)
                self.faults.append(fault.suggest(name, [*keys, *also_known]))
            else:
                fault = error("invalid-value", f"`{name}` must be {wanted}", place)
                self.faults.append(fault.suggest(str(value), map(str, keys[name].action.choices or ())))
        return valid

    def _table_span(self, *names: str, index: int = 0) -> Span:
        dotted = r"\s*\.\s*".join(map(re.escape, names))
        headers = list(re.finditer(rf"^[ \t]*(\[\[?\s*{dotted}\s*\]\]?)", self.source.text, re.MULTILINE))
        return (
            self.source.span(*headers[index].span(1)) if index < len(headers) else locate(self.source, *names)
        )


def objection_to(job: Job) -> str | None:
    """Why the job's verb cannot run with its settings."""
    for name, key in keys_of(job.command).items():
        if key.is_required and name not in job.settings:
            return f"needs `{name}`"
    try:
        parser_of(job.command).parse(job.arguments)
    except UsageError as failure:
        return f"cannot run: {failure}"
    return None


def _shared_outputs(jobs: Sequence[Job]) -> Iterator[Diagnostic]:
    first: dict[str, Job] = {}
    for job in jobs:
        if "output" in job.settings:
            output = os.path.normpath(str(job.settings["output"]))
            if (earlier := first.setdefault(output, job)) is not job:
                fault = error("invalid-value", f"two tables both write `{output}`", job.span)
                yield fault.with_note("the first is here", earlier.span)
