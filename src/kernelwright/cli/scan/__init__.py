"""`kernelwright scan`."""

VERBS: dict[str, str] = {}
