"""A package's public names, imported on first use, so that one verb does not load its whole tool."""

import sys
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module


def lazy_exports(package: str, names_by_module: Mapping[str, Iterable[str]]) -> Callable[[str], object]:
    """A `__getattr__` for `package`. No exported name may also be the name of a submodule.

    Type checkers see the names through imports under `TYPE_CHECKING`:

        if TYPE_CHECKING:
            from kernelwright.matrix.suite import Suite as Suite
        else:
            __getattr__ = lazy_exports(__name__, {"suite": ["Suite"]})
    """
    module_of = {name: module for module, names in names_by_module.items() for name in names}
    sys.modules[package].__dict__["__all__"] = sorted(module_of)

    def find(name: str) -> object:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{module_of[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return find
