"""How much work the reader spends on one piece of source before it refuses.

Each is far above what real kernel libraries need; docs/scan.md lists them.
"""

MAX_EXPANSION_STEPS = 100_000  # Macro replacements, for one file.
MAX_EXPANSION_SIZE = 8_000_000  # Characters that those replacements make.
MAX_NESTING = 64  # Macro calls inside arguments, and parentheses in an `#if`.
MAX_VARIANTS = 256  # Ways to read one call or declaration, over all builds.
MAX_CONDITION_TERMS = 64  # Alternatives in the shorter normal form of one condition.
MAX_CONDITION_MACROS = 128  # Macros that one condition depends on.
MAX_CONDITION_STEPS = 50_000  # New decisions made while combining two conditions.


class SourceError(Exception):
    """One piece of source cannot be read. The caller knows where it is, and goes on."""

    code = "syntax-error"


class LimitError(SourceError):
    """One piece of source needs more work than a limit above allows."""

    code = "limit-exceeded"
