"""`kernelwright matrix`."""

VERBS: dict[str, str] = {}
