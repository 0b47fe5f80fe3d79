"""`kernelwright ops`."""

VERBS: dict[str, str] = {
    "extra-info": "write the C++ table of extra attributes from op_compat.yaml",
}
