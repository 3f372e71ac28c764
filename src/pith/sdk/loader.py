"""Running the user's extension files."""

import importlib.util
import os
import re
import sys
import zlib
from collections.abc import Sequence
from functools import cache, partial

import msgspec

from pith.api import Extension, PithError, Source, printable
from pith.config import Config, Resource

_SCRIPT_BLOCK = r"(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)+?)# ///[ \t]*$"
_PITH_ITSELF = r"(?i)\s*pith(?:[-_]agent)?(?![\w.-])"

# By extension, the requirements that this process has put on its path. Python cannot unload them.
_imported_for: dict[str, set[str]] = {}


def file_sources(config: Config, resources: Sequence[Resource]) -> list[Source]:
    """The strongest comes last, so that its tools and commands replace the others'."""
    foreign = [_short_name(resource) for resource in resources if not resource.runnable]
    if foreign:
        config.warn(f"Not runnable, as pith's extensions are Python: {', '.join(dict.fromkeys(foreign))}")
    runnable = [resource for resource in resources if resource.runnable]
    return [Source(resource.path, cache(partial(_load, config, resource))) for resource in reversed(runnable)]


def _inline_dependencies(config: Config, path: str) -> str | None:
    """The folder with what the file's PEP 723 block asks for, installed on first use."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        source = file.read()
    block = "# /// script" in source and re.search(_SCRIPT_BLOCK, source)
    if not block:
        return None
    import hashlib
    import tomllib

    wanted = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies", [])
    # pith itself may be listed for an editor's sake, and is never fetched by name.
    wanted = [line for line in msgspec.convert(wanted, list[str]) if not re.match(_PITH_ITSELF, line)]
    if dropped := _imported_for.setdefault(path, set(wanted)).difference(wanted):
        config.warn(f"{path}: {', '.join(sorted(dropped))} stays in use until pith is started again")
    if not wanted:
        return None
    _imported_for[path].update(wanted)
    digest = hashlib.sha256(repr(sorted(wanted)).encode()).hexdigest()[:16]
    folder = os.path.join(config.data_dir, "dependencies", f"{sys.implementation.cache_tag}-{digest}")
    if not os.path.isdir(folder):
        from pith.config import install_requirements

        print(printable(f"Installing {', '.join(wanted)} for {path}"), file=sys.stderr, flush=True)
        install_requirements(wanted, folder)
    return folder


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
    for library in filter(None, (resource.library, _inline_dependencies(config, main))):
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
