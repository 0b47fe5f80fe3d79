"""Colour and progress, which only a terminal gets."""

import os
import sys
import time
from typing import TextIO

_STYLES = {"bold": "1", "error": "1;31", "warning": "1;33", "note": "1;36", "margin": "34"}
_PROGRESS_INTERVAL = 0.2


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def use_color(stream: TextIO, choice: str = "auto") -> bool:
    if choice == "auto":
        return is_terminal(stream) and not os.environ.get("NO_COLOR")
    return choice == "always"


def paint(text: str, style: str, color: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color else text


class Progress:
    """One line on standard error that a long job rewrites. A quick job shows nothing."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._due = time.monotonic() + _PROGRESS_INTERVAL if is_terminal(sys.stderr) else float("inf")
        self._shown = False

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shown:
            self._show("")

    def update(self, done: int, total: int | None = None) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + _PROGRESS_INTERVAL
            self._show(f"{self._label}: {done:,}" + (f" of {total:,} ({done / total:.0%})" if total else ""))

    def _show(self, line: str) -> None:
        self._shown = True
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
