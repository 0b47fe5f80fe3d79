"""The build-time toolchain for GPU kernel libraries.

Each tool is a subpackage with its own API: `scan`, `ops`, `trace`, `matrix` and `ptx`.
"""

__version__ = "0.2.0"
