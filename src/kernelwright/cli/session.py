"""One run of one verb: where its outputs, messages and findings go."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence

from kernelwright.core.diagnostics import Diagnostic, UsageError, error, has_errors
from kernelwright.core.inputs import Dependencies
from kernelwright.core.outputs import Content, Outputs
from kernelwright.core.source import Span


class Session:
    """A verb neither prints nor exits: it fills this in, or raises `InputError` or `UsageError`."""

    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.outputs = Outputs(check=getattr(options, "check", False))
        self.dependencies = Dependencies()
        self.diagnostics: list[Diagnostic] = []
        self.status = 0  # A verb may set it: for a diff that found a break, or a traced program's.
        self.summary = ""  # What was made, as in "1,103 kernels", for `generate` to show.
        self.own_process = False  # Whether the process exists only for this run, and so may be replaced.
        self.findings: list[Diagnostic] = []
        self.fatal: list[Diagnostic] = []  # What kept a check from running, and so cannot be waived.
        self.roots: Sequence[str] = ()
        self.facts: dict[str, object] = {}

    def write(self, content: Content, summary: str = "") -> None:
        """The verb's result, to `-o` or to standard output."""
        self.outputs.write(getattr(self.options, "output", None), content)
        self.summary = summary or self.summary

    def keeps_earlier_output(self, faults: Sequence[Diagnostic]) -> bool:
        """A result that errors may have left incomplete does not replace a file that is whole."""
        return bool(has_errors(faults) and self.options.output and os.path.isfile(self.options.output))

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Messages for standard error. An error among them makes the status 1, but outputs are kept."""
        self.diagnostics += diagnostics

    def say(self, text: str) -> None:
        """A remark for the user that is neither a result nor a fault."""
        print(text, file=sys.stderr)

    def report_findings(
        self,
        findings: Iterable[Diagnostic],
        *,
        roots: Sequence[str] = (),
        facts: dict[str, object] | None = None,
        summary: str = "",
    ) -> None:
        """A check's result. In JSON, files are relative to `roots`, and `facts` are further keys."""
        self.findings += findings
        self.roots = roots
        self.facts |= facts or {}
        self.summary = summary or self.summary

    def finish(self, refresh: str) -> None:
        """The last steps before outputs are put in place. `refresh` is the command that writes them."""
        self._refuse_overwritten_inputs()
        if self.outputs.check:
            for output in self.outputs.files:
                if output.changed:
                    state = "stale" if os.path.exists(output.path) else "missing"
                    fault = error("stale-output", f"`{output.path}` is {state}", Span(output.path, line=0))
                    self.diagnostics.append(fault.with_help(f"run `{refresh}`"))
            return
        if path := getattr(self.options, "depfile", None):
            self._write_depfile(path)
        if path := getattr(self.options, "stamp", None):
            self.outputs.touch(path)

    def _refuse_overwritten_inputs(self) -> None:
        inputs = {stamp[3]: path for path, stamp in self.dependencies.stamps.items() if stamp}
        unstamped = [path for path, stamp in self.dependencies.stamps.items() if not stamp]
        for output in self.outputs.files:
            if output.changed and not output.in_place and os.path.exists(output.path):
                suspects = [inputs.get(os.stat(output.path).st_ino, ""), *unstamped]
                if any(os.path.exists(path) and os.path.samefile(path, output.path) for path in suspects):
                    raise UsageError(f"the output `{output.path}` is also an input")

    def _write_depfile(self, path: str) -> None:
        from kernelwright.core.depfile import depfile, watched_path

        written = [output.path for output in self.outputs.files]
        if not written:
            raise UsageError("`--depfile` needs a file as the output")
        # A build tool may run in another folder.
        own = [os.path.abspath(name) for name in written]
        read = (os.path.abspath(name) for name in self.dependencies.stamps)
        inputs = list(dict.fromkeys(watched_path(name) for name in read if name not in own))
        # A stamp depends on the outputs too, so that deleting one makes it again.
        stamp = self.options.stamp
        self.outputs.write(
            path, depfile([stamp], inputs + own, for_make=True) if stamp else depfile(written, inputs)
        )


def show_messages(diagnostics: Sequence[Diagnostic], color: str) -> None:
    if diagnostics:
        from kernelwright.core.render import render
        from kernelwright.core.terminal import use_color

        sys.stderr.write(render(dict.fromkeys(diagnostics), color=use_color(sys.stderr, color)))
