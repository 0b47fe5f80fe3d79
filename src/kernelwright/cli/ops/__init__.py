"""`kernelwright ops`."""

VERBS: dict[str, str] = {
    "extra-info": "write the C++ table of extra attributes from op_compat.yaml",
    "check": "find faults in operator YAML, and where its kernels disagree with it",
    "check-bindings": "compare PyTorch and Paddle extensions' schemas with their functions",
    "show": "print an operator's arguments, legacy names, backward chain and kernels",
    "schema": "print a JSON Schema of the operator YAML, for editors",
}
