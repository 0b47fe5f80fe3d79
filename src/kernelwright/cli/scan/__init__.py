"""`kernelwright scan`."""

VERBS = {
    "list": "list each kernel with its backend, dtypes and condition",
    "signatures": "write the name and C++ signature of each Paddle kernel, as CSV",
    "diff": "compare the kernels of two folders, git revisions or builds",
    "why": "say why a kernel or dtype is missing, and which line to change",
    "check": "find kernels registered twice, not listed, or at odds with each other",
}
