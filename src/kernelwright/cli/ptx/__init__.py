"""`kernelwright ptx`."""

VERBS: dict[str, str] = {
    "specialize": "rebuild a kernel for one launch, without its source",
    "replace": "fold MLIR's tensor shapes into a kernel, and merge its accesses",
    "run": "run a kernel on the CPU, and check each of its accesses",
    "verify": "check on the CPU that two kernels give the same results",
    "stats": "count a module's parameters, instructions, accesses and registers",
}
