"""Changing a copy of the example library as its maintainer would."""

import time
from pathlib import Path


def settle():
    """Wait out a tick of the file system's clock, so that the next change has a later time."""
    time.sleep(0.03)


def replace(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))
    settle()
