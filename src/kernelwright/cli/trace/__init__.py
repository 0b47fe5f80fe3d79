"""`kernelwright trace`."""

VERBS: dict[str, str] = {
    "api": "list the functions of a C header",
    "header": "generate a header of stable IDs, argument structs and callbacks",
    "patch": "label each tracing macro in the sources with its function",
    "diff": "compare two releases of a header; exit 1 on a break",
    "record": "run a program, and record its calls into a library",
    "report": "sum up a recording: calls, times and failures by function",
    "dump": "list a recording's calls, or the distinct ones",
    "export": "write a recording for Perfetto or Chrome's trace viewer",
}
