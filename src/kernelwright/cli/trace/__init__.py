"""`kernelwright trace`."""

VERBS: dict[str, str] = {
    "api": "list the functions of a C header",
    "header": "generate a header of stable IDs, argument structs and callbacks",
    "patch": "label each tracing macro in the sources with its function",
    "diff": "compare two releases of a header; exit 1 on a break",
}
