"""Running the user's extension files."""

import importlib.util
import os
import sys
import zlib
from collections.abc import Sequence
from functools import cache, partial

from pith.api import Extension, PithError, Source
from pith.config import Config, Resource


def file_sources(config: Config, resources: Sequence[Resource]) -> list[Source]:
    """The strongest comes last, so that its tools and commands replace the others'."""
    foreign = [_short_name(resource) for resource in resources if not resource.runnable]
    if foreign:
        config.warn(f"Not runnable, as pith's extensions are Python: {', '.join(dict.fromkeys(foreign))}")
    runnable = [resource for resource in resources if resource.runnable]
    return [Source(resource.path, cache(partial(_load, config, resource))) for resource in reversed(runnable)]


def _short_name(resource: Resource) -> str:
    name = os.path.relpath(resource.path, resource.base)
    return f"{resource.source} ({name})" if resource.origin == "package" else name


def _load(config: Config, resource: Resource) -> Extension:
    path = resource.path
    main = os.path.join(path, "__init__.py") if os.path.isdir(path) else path
    name = f"pith_extension_{zlib.crc32(os.fsencode(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, main)
    if spec is None or spec.loader is None:
        raise PithError("an extension is a .py file, or a folder with an __init__.py")
    for library in filter(None, (resource.library,)):
        if library not in sys.path:
            sys.path.append(library)
    for stale in [loaded for loaded in sys.modules if loaded.partition(".")[0] == name]:
        del sys.modules[stale]
    importlib.invalidate_caches()
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Bytecode would litter the user's folder, and hide an edit made within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = before
    found = [
        value for value in [vars(module).get("ext"), *vars(module).values()] if isinstance(value, Extension)
    ]
    if not found:
        raise PithError("it defines no `ext = Extension()`")
    return found[0]
