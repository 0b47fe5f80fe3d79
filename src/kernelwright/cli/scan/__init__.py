"""`kernelwright scan`."""

VERBS = {
    "list": "list each kernel with its backend, dtypes and condition",
    "signatures": "write the name and C++ signature of each Paddle kernel, as CSV",
}
