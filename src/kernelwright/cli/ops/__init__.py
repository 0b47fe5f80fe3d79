"""`kernelwright ops`."""

VERBS: dict[str, str] = {}
