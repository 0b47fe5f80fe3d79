"""`kernelwright scan`."""

VERBS = {
    "signatures": "write the name and C++ signature of each Paddle kernel, as CSV",
}
