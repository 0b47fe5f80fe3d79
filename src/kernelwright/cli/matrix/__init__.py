"""`kernelwright matrix`."""

VERBS: dict[str, str] = {
    "expand": "write the binary records of a YAML suite or a log",
    "check": "report the faults of a suite, and its differences from the C++ struct",
    "count": "count records by test or by field",
    "show": "print the records of a suite or a data file",
    "diff": "list the tests gained and lost between two suites",
    "reduce": "write few records that keep every combination of T values",
    "shard": "write one of several parts of equal cost",
    "struct": "write the C++ struct of a suite's records, with a reader",
    "launcher": "write a drop-in LIB_gentest.py for a library's clients",
}
