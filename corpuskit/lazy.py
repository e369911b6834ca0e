"""Names that a package imports on first use, so that commands and workers start quickly."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

__all__ = ["imported"]


def imported(package: str, modules: Mapping[str, Sequence[str]], name: str) -> Any:
    """For a package's ``__getattr__``: fetch a name from the module that lists it, and keep it."""
    for module, names in modules.items():
        if name in names:
            value = getattr(import_module(f"{package}.{module}"), name)
            setattr(import_module(package), name, value)
            return value
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
