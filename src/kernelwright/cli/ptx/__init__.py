"""`kernelwright ptx`."""

VERBS: dict[str, str] = {}
