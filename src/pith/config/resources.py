"""Finding extensions, skills, templates and themes in folders, settings lists and packages."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from pith.config import packages, trust
from pith.config.config import KINDS, Config, Kind
from pith.config.files import absolute
from pith.config.layers import Layer, Scope
from pith.config.packages import Manifest, Package
from pith.config.patterns import allowed, is_glob, is_override
from pith.config.settings import PackageEntry
from pith.config.sources import is_remote
from pith.types.errors import PithError, explain

MAX_DEPTH = 12

_PACKAGE_SIGNS = {"package.json", "SKILL.md", *KINDS}
_SCRIPTS = (".ts", ".js", ".mjs", ".cjs", ".mts")
SUFFIXES = {"extensions": (".py", *_SCRIPTS), "skills": (".md",), "prompts": (".md",), "themes": (".json",)}


class Resource(msgspec.Struct, frozen=True):
    """A file; or for a Python extension, also a folder with an `__init__.py`."""

    path: str
    scope: Scope
    origin: Literal["top-level", "package"]
    source: str
    """"auto" (a standard folder), "local" (a settings list), "cli", or a package's source."""
    base: str
    """The folder that filters are relative to."""
    enabled: bool = True

    @property
    def name(self) -> str:
        folder, file = os.path.split(self.path)
        stem = os.path.splitext(file)[0]
        return os.path.basename(folder) if stem in ("SKILL", "index") else stem

    @property
    def source_info(self) -> dict[str, str]:
        """As Pi's RPC protocol reports it."""
        names = ("path", "source", "scope", "origin", "baseDir")
        return dict(zip(names, (self.path, self.source, self.scope, self.origin, self.base), strict=True))

    @property
    def runnable(self) -> bool:
        """False for Pi's TypeScript and JavaScript extensions."""
        return not self.path.endswith(_SCRIPTS)

    @property
    def library(self) -> str | None:
        """The folder that must be on `sys.path` for an extension from PyPI."""
        return self.base if self.source.startswith("pypi:") else None


def find_resources(
    config: Config, kind: Kind, extra: Sequence[str] = (), discover: bool = True
) -> list[Resource]:
    """Every resource of a kind, switched on or not, strongest first."""
    finder = _Finder(config, kind)
    found = [resource for text in extra for resource in finder.given(text)]
    for text in config.extra_packages if kind != "extensions" else ():
        package = packages.temporary(config, text)
        if is_remote(text) or os.path.isdir(package.folder):
            found += finder.in_package(package)
    if discover:
        for layer in reversed(config.layers):
            found += finder.in_layer(layer)
        for package, delta in packages.active_packages(config):
            found += finder.in_package(package, delta)
    unique: dict[object, Resource] = {}
    for resource in found:
        try:
            info = os.stat(resource.path)
            unique.setdefault((info.st_dev, info.st_ino), resource)
        except OSError as error:
            config.warn(explain(error))
    return list(unique.values())


def package_resources(config: Config, package: Package, kind: Kind) -> list[Resource]:
    return _Finder(config, kind).in_package(package)


class _Finder:
    def __init__(self, config: Config, kind: Kind) -> None:
        self.config = config
        self.kind = kind

    def given(self, text: str) -> list[Resource]:
        if text.startswith("builtin:"):
            return []
        if self.kind == "extensions" and is_remote(text):
            return self.in_package(packages.temporary(self.config, text))
        path = absolute(text, self.config.cwd)
        if not os.path.exists(path):
            raise PithError(f"{text}: no such file or folder")
        is_package = (
            self.kind == "extensions" and os.path.isdir(path) and _PACKAGE_SIGNS & set(os.listdir(path))
        )
        paths = self.declared(path) if is_package else self.walk(path)
        return [Resource(found, "temporary", "top-level", "cli", os.path.dirname(path)) for found in paths]

    def in_layer(self, layer: Layer) -> Iterator[Resource]:
        entries: list[str] = getattr(layer.settings, self.kind)
        if self.kind == "extensions":
            entries = entries + layer.settings.pith.get("extensions", [])
        places = [(path, "local", layer.folder, True) for path in self.expand(entries, layer.folder)]
        places.append((os.path.join(layer.folder, self.kind), "auto", layer.folder, False))
        if self.kind == "skills":
            user = layer.scope == "user"
            shared = [trust.user_skills_folder()] if user else trust.project_skills_folders(self.config.cwd)
            places += [(folder, "auto", os.path.dirname(folder), False) for folder in shared]
        overrides = [entry for entry in entries if is_override(entry) and "builtin:" not in entry]
        project = self.config.layers[-1]
        last_word = (
            [] if project is layer else list(filter(is_override, getattr(project.settings, self.kind)))
        )
        for place, source, base, nested in places:
            for path in self.walk(place, nested) if os.path.lexists(place) else ():
                enabled = allowed(path, last_word, project.folder, allowed(path, overrides, base))
                yield Resource(path, layer.scope, "top-level", source, base, enabled)

    def in_package(self, package: Package, delta: PackageEntry | None = None) -> list[Resource]:
        entry, folder = package.entry, package.folder
        packages.fetch_if_needed(self.config, package)
        if not package.installed:
            if package.source.kind == "local":
                self.config.warn(f"Package {entry.source}: {folder} does not exist")
            elif package.scope == "temporary":
                self.config.warn(f"Package {entry.source} has not been downloaded, and is left out")
            else:
                self.config.warn(f"Package {entry.source} is not installed; run: pith update --extensions")
            return []
        patterns: list[str] | None = getattr(entry, self.kind)
        changes: list[str] = getattr(delta, self.kind, None) or []
        base = folder if os.path.isdir(folder) else os.path.dirname(folder)
        found = []
        for path in self.declared(folder):
            enabled = allowed(path, patterns or (), base, entry.autoload and patterns != [])
            # A project's adjustments switch on what they select and leave the rest as it is.
            enabled = allowed(path, changes, base, False) or allowed(
                path, list(filter(is_override, changes)), base, enabled
            )
            found.append(Resource(path, package.scope, "package", entry.source, base, enabled))
        return found

    def declared(self, folder: str, depth: int = 0) -> list[str]:
        """What a package offers: by Pi's manifest or else its layout, and by our own manifest."""
        if not os.path.isdir(folder):
            return [folder] if self.kind == "extensions" else []
        try:
            manifest = Manifest.read(folder)
        except PithError as error:
            self.config.warn(str(error))
            return []
        entries = [e for part in (manifest.pi, manifest.pith) if part for e in getattr(part, self.kind)]
        places = [*self.expand(entries, folder), *([] if manifest.pi else self.by_layout(folder))]
        paths = dict.fromkeys(path for place in places for path in self.walk(place, depth=depth))
        overrides = list(filter(is_override, entries))
        return [path for path in paths if allowed(path, overrides, folder)]

    def by_layout(self, folder: str) -> list[str]:
        """The standard subfolder, unless the package is itself one extension or one skill."""
        if os.path.isdir(place := os.path.join(folder, self.kind)):
            return [place]
        if self.kind == "skills":
            return [folder] if os.path.isfile(os.path.join(folder, "SKILL.md")) else []
        return [folder] if self.kind == "extensions" and _entry_point(folder) else []

    def expand(self, entries: Sequence[str], base: str) -> Iterator[str]:
        for entry in entries:
            if is_override(entry) or entry.startswith("builtin:"):
                continue
            if is_glob(entry):
                from glob import glob

                matches = glob(os.path.expanduser(entry), root_dir=base, recursive=True)
                for path in sorted(absolute(match, base) for match in matches):
                    if path.endswith(SUFFIXES[self.kind]) or os.path.isdir(path):
                        yield path
            elif os.path.lexists(path := absolute(entry, base)):
                yield path
            elif self.kind == "extensions" and not path.endswith(_SCRIPTS):  # It may have been a guard.
                self.config.warn(f"Extension not loaded: {path} does not exist")

    def walk(
        self, place: str, nested: bool = True, depth: int = 0, above: Sequence[str] = ()
    ) -> Iterator[str]:
        """The resources at a path. `above` holds the links followed on the way here, to stop at a loop."""
        if not depth and not os.path.isdir(place):
            yield place
            return
        if self.kind == "skills" and os.path.lexists(skill := os.path.join(place, "SKILL.md")):
            yield skill
            return
        if self.kind == "extensions" and nested and (main := _entry_point(place)):
            yield main
            return
        try:
            with os.scandir(place) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except NotADirectoryError:
            yield place
            return
        except OSError as error:
            self.config.warn(explain(error))
            return
        for entry in entries:
            if entry.name.startswith((".", "__")) or entry.name == "node_modules":
                continue
            if not os.path.isdir(entry.path):
                if self.wants(entry, depth):
                    yield entry.path
            elif depth >= MAX_DEPTH:
                self.config.warn(f"{entry.path}: not searched, as it is over {MAX_DEPTH} folders deep")
            elif self.kind == "extensions":
                if main := _entry_point(entry.path):
                    yield main
                elif os.path.isfile(os.path.join(entry.path, "package.json")):
                    yield from self.declared(entry.path, depth + 1)
                elif not entry.name.startswith("_") and _holds_python(entry.path):
                    self.config.warn(f"Extension not loaded: {entry.path} has no __init__.py")
            elif nested or self.kind == "skills":
                if not entry.is_symlink():
                    yield from self.walk(entry.path, nested, depth + 1, above)
                elif (real := os.path.realpath(entry.path)) not in above:
                    yield from self.walk(entry.path, nested, depth + 1, [*above, real])

    def wants(self, entry: os.DirEntry[str], depth: int) -> bool:
        name = entry.name
        if entry.is_symlink() and not os.path.exists(entry.path):
            return not depth  # So that it is reported: it may have led to a whole folder.
        if self.kind == "skills":
            if depth and "/.agents/skills/" not in entry.path:
                return name.lower() == "skill.md"
            return name.endswith(".md") and name != "README.md"
        if self.kind == "extensions" and (name.startswith("_") or name.endswith(".d.ts")):
            return False
        return name.endswith(SUFFIXES[self.kind])


def _holds_python(folder: str) -> bool:
    return os.access(folder, os.R_OK) and any(name.endswith(".py") for name in os.listdir(folder))


def _entry_point(folder: str) -> str | None:
    """The extension that a folder is, if it is one."""
    if os.path.isfile(os.path.join(folder, "__init__.py")):
        return folder
    return next(filter(os.path.isfile, (os.path.join(folder, "index" + end) for end in _SCRIPTS)), None)
