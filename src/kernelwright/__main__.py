"""`python -m kernelwright`."""

from kernelwright.cli import entry_point

entry_point()
