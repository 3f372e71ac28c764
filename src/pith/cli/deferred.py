"""Putting off a module that another imports eagerly."""

import sys
from importlib.machinery import PathFinder
from threading import RLock
from types import ModuleType
from typing import Any


def defer(name: str) -> None:
    """Let `import name` succeed at no cost: the module runs when something in it is first used.

    `importlib.util.LazyLoader` would not do, since an import statement sets it off.
    """
    package = name.rpartition(".")[0]
    around = PathFinder.find_spec(package) if package else None
    spec = PathFinder.find_spec(name, around.submodule_search_locations if around else None)
    if name in sys.modules or spec is None or spec.loader is None:
        return
    module, loader, lock = ModuleType(name), spec.loader, RLock()
    vars(module).update(__spec__=spec, __loader__=loader, __package__=package, __file__=spec.origin)
    started = False

    def load(attribute: str) -> Any:
        nonlocal started
        with lock:
            if not (started or attribute == "__path__"):
                started = True
                loader.exec_module(module)
                if package:
                    setattr(sys.modules[package], name.rpartition(".")[2], module)
        return object.__getattribute__(module, attribute)

    vars(module)["__getattr__"] = load
    sys.modules[name] = module
