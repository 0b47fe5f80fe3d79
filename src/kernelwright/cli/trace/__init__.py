"""`kernelwright trace`."""

VERBS: dict[str, str] = {}
