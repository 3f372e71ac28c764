"""Public faces whose names are imported on first use, so that start-up pays only for what it touches."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(face: str, names_by_module: dict[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__` for `face`. Each value lists one module's names, separated by spaces.

    Import the same names under `if TYPE_CHECKING:` and assign `__getattr__` in its `else:`.
    """

    def find(name: str) -> Any:
        for module, names in names_by_module.items():
            if name in names.split():
                value = getattr(import_module(module), name)
                setattr(sys.modules[face], name, value)
                return value
        raise AttributeError(f"module {face!r} has no attribute {name!r}")

    return find


def mirror(face: str, source: str) -> Callable[[str], Any]:
    """A module `__getattr__` that gives `face` the public names of `source`."""

    def find(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {face!r} has no attribute {name!r}")
        value = getattr(import_module(source), name)
        setattr(sys.modules[face], name, value)
        return value

    return find
