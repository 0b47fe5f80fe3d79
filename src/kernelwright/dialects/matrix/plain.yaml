# For a new library: no rule fills in a value, so the suite says everything.
version: 1
name: plain
header: kernelwright
trailer: KERNELWRIGHT
other_keys: [call_count]
