"""Which checks apply to a project, and running them."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterator

from kernelwright.cli.parser import parser_of
from kernelwright.cli.project.config import Job, Project, objection_to, read_project
from kernelwright.cli.project.jobs import run_job, run_step
from kernelwright.cli.project.keys import Command, arguments_of, keys_of, project_verbs, role_of
from kernelwright.cli.project.ledger import load_ledger
from kernelwright.cli.session import Session
from kernelwright.core.tables import plural


def check_project(path: str, session: Session) -> None:
    project = read_project(path)
    _apply_settings(project, session.options)
    checks = [*project.checks, *_implied_checks(project)]
    done = [run_job(job, project.folder) for job in checks]
    done += _check_tested_functions(project, checks, session.options)
    outputs = _committed(project)
    fresh = {entry.key for entry in load_ledger(path).entries if entry.is_fresh(project.folder)}
    compared = [run_job(job, project.folder, check=True) for job in outputs if job.key not in fresh]
    summary = f"{plural(len(done), 'check')} run, {plural(len(outputs), 'output')} compared"
    session.report_findings([], roots=[project.folder or "."], summary=summary)
    for each in (*done, *compared):
        # A generator's warnings are left out: whether it ran here depends on the cache.
        session.findings += [
            *each.findings,
            *(found for found in each.diagnostics if found.severity == "error"),
        ]
        session.fatal += each.fatal
        session.status = max(session.status, each.status)


def _apply_settings(project: Project, options: Namespace) -> None:
    """`[check]` gives what the command line does not; ignored rules and test names add up."""
    stored = parser_of(("check",)).parse(arguments_of(("check",), project.check_settings))
    options.ignore = [code for code in stored.ignore if code not in options.select] + options.ignore
    options.select = options.select or stored.select
    options.test_names = [*stored.test_names, *options.test_names]
    options.strict = options.strict or stored.strict
    if stored.baseline and not options.baseline:
        options.baseline = os.path.join(project.folder, stored.baseline)


def _implied_checks(project: Project) -> Iterator[Job]:
    """Each check of a tool, on each input that the tool's tables name and no table of that check does."""
    named = [(job.command, _inputs(job)) for job in project.checks]
    for tool in project.tools:
        for verb in project_verbs(tool):
            if role_of((tool, verb)) == "check":
                jobs = _derived((tool, verb), project)
                yield from (job for job in jobs if (job.command, _inputs(job)) not in named)


def _derived(command: Command, project: Project) -> list[Job]:
    """The distinct runs of a verb that its tool's tables hold enough settings for."""
    tool = command[0]
    tables = [job for job in project.generators if job.command[0] == tool]
    tables += [project.tools[tool]] if tool in project.tools else []
    keys = keys_of(command)
    jobs: dict[str, Job] = {}
    for table in tables:
        settings = {name: value for name, value in table.settings.items() if name in keys}
        settings = {name: value for name, value in settings.items() if name not in ("output", "format")}
        job = Job(command, settings, table.span)
        # With a `layout`, the input is a data file and not a suite.
        if "layout" not in table.settings and objection_to(job) is None:
            jobs.setdefault(job.key, job)
    return list(jobs.values())


def _inputs(job: Job) -> list[object]:
    return [job.settings.get(name) for name, key in keys_of(job.command).items() if key.option is None]


def _check_tested_functions(project: Project, checks: list[Job], options: Namespace) -> list[Session]:
    suites = [job for job in checks if job.command == ("matrix", "check")]
    headers = _derived(("trace", "api"), project)
    if not suites or not headers:
        return []
    tested: list[str] = []

    def read_suite(session: Session) -> None:
        from kernelwright.cli.matrix.shared import load_records

        records = load_records(session.options, session.options.suite)
        tested.extend(records.values("function") if "function" in records.fields else ())

    def read_header(session: Session) -> None:
        from kernelwright.check.tested_functions import untested_functions
        from kernelwright.cli.trace.header_options import header_keywords
        from kernelwright.trace import read_api

        api = read_api(session.options.header, **header_keywords(session.options))
        session.report_findings(untested_functions(api, tested, options.test_names))

    for job in suites:
        # A suite that does not expand has had its errors reported, and would make every function untested.
        if run_step(_as_expansion(job), project.folder, read_suite).fatal:
            return []
    return [run_step(job, project.folder, read_header) for job in headers] if tested else []


def _as_expansion(job: Job) -> Job:
    return job._replace(command=("matrix", "expand"))


def _committed(project: Project) -> list[Job]:
    """The jobs whose output git does not ignore; outside a repository, those whose output exists."""
    import subprocess

    paths = [os.path.join(job.output, "") if job.writes_folder else job.output for job in project.generators]
    with contextlib.suppress(OSError):
        command = ["git", "-C", project.folder or ".", "check-ignore", "--stdin", "-z"]
        result = subprocess.run(
            command, input=os.fsencode("\0".join(paths)), capture_output=True, check=False
        )
        if result.returncode in (0, 1):
            ignored = os.fsdecode(result.stdout).split("\0")
            return [job for job, path in zip(project.generators, paths, strict=True) if path not in ignored]
    return [job for job in project.generators if os.path.exists(os.path.join(project.folder, job.output))]
