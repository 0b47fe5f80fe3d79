"""`kernelwright ptx`."""

VERBS: dict[str, str] = {
    "specialize": "rebuild a kernel for one launch, without its source",
    "replace": "fold MLIR's tensor shapes into a kernel, and merge its accesses",
}
