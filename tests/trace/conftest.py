"""Fixtures of the tests that record calls."""

from support.lab import lab, native  # noqa: F401
