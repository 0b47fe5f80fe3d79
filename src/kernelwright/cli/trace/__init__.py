"""`kernelwright trace`."""

VERBS: dict[str, str] = {
    "api": "list the functions of a C header",
}
