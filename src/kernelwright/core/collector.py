"""Pausing the garbage collector, which otherwise rescans a growing model again and again."""

import gc


class CollectorPaused:
    """A context for code that builds many objects and no cycles. Parsing YAML is three times as fast."""

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *exception: object) -> None:
        if self._was_enabled:
            gc.enable()
