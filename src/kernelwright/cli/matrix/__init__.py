"""`kernelwright matrix`."""

VERBS: dict[str, str] = {
    "expand": "write the binary records of a YAML suite or a log",
    "check": "report the faults of a suite",
    "shard": "write one of several parts of equal cost",
}
