"""The packages that settings name, and what each declares."""

import os
import re
from typing import TYPE_CHECKING

import msgspec

from pith.config.files import convert, read_json
from pith.config.layers import Layer, Scope
from pith.config.settings import PackageEntry
from pith.config.sources import Source, parse_source
from pith.types.errors import PithError
from pith.types.json import Record

if TYPE_CHECKING:
    from pith.config.config import Config


class Declared(Record, frozen=True):
    extensions: list[str] = []
    skills: list[str] = []
    prompts: list[str] = []
    themes: list[str] = []


class Manifest(Record, frozen=True):
    """A package.json. The "pith" key is read like "pi", for what only pith can load."""

    version: str | None = None
    pi: Declared | None = None
    pith: Declared | None = None
    dependencies: dict[str, str] = {}

    @classmethod
    def read(cls, folder: str) -> "Manifest":
        return read_json(os.path.join(folder, "package.json"), cls) or cls()


class Package(msgspec.Struct, frozen=True):
    entry: PackageEntry
    source: Source
    scope: Scope
    base: str

    @property
    def folder(self) -> str:
        return self.source.folder(self.base)

    @property
    def installed(self) -> bool:
        return os.path.exists(self.folder)

    @property
    def version(self) -> str | None:
        try:
            return Manifest.read(self.folder).version
        except PithError:
            return None

    @property
    def satisfied(self) -> bool:
        """Installed, and at the pinned version if there is one."""
        wanted = self.source.exact
        return self.installed and (not wanted or _release(wanted) == _release(self.version or ""))


def _release(version: str) -> str:
    """Python takes 1.0 and 1.0.0 for one version."""
    return re.sub(r"(\.0)+$", "", version)


def listed_packages(config: "Config", layer: Layer) -> list[Package]:
    """Pi would stop at a Python package in its own list, so there is a second one under our key."""
    own = convert(
        layer.settings.pith.get("packages", []), list[str | PackageEntry], layer.path, "pith.packages"
    )
    packages = []
    for item in (*layer.settings.packages, *own):
        entry = PackageEntry(item) if isinstance(item, str) else item
        try:
            packages.append(
                Package(entry, parse_source(entry.source, layer.folder), layer.scope, layer.folder)
            )
        except PithError as error:
            config.warn(f"{layer.path}: {error}")
    return packages


def active_packages(config: "Config") -> list[tuple[Package, PackageEntry | None]]:
    """Each package once. A project's entry replaces the user's or, without autoload, adjusts its filters."""
    chosen: dict[str, tuple[Package, PackageEntry | None]] = {}
    for layer in reversed(config.layers):
        for package in listed_packages(config, layer):
            first, _ = chosen.setdefault(package.source.identity, (package, None))
            if first.scope != package.scope and not first.entry.autoload:
                chosen[package.source.identity] = package, first.entry
    return list(chosen.values())


def temporary(config: "Config", text: str) -> Package:
    """A package named on the command line."""
    base = os.path.join(config.data_dir, "tmp")
    return Package(PackageEntry(text), parse_source(text, config.cwd), "temporary", base)


def fetch_if_needed(config: "Config", package: Package) -> None:
    """At start-up, where allowed: get what is missing, and refresh what the command line names."""
    source = package.source
    if not config.on_install or config.offline or source.kind == "local" or source in config.fetched:
        return
    config.fetched.add(source)
    refresh = package.scope == "temporary" and not source.exact
    if refresh or not package.satisfied:
        from pith.config.install import fetch

        config.on_install(f"Installing {package.entry.source}…")
        try:
            fetch(package, config.settings.npm_command)
        except PithError as error:
            config.warn(f"Package {package.entry.source}: {error}")
