"""The packages that settings name, and what each declares."""

import os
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

# Pi would stop at a Python package in its own list, so there is a second one under our key.
LISTS = (("packages",), ("pith", "packages"))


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


def listed_packages(config: "Config", layer: Layer) -> list[Package]:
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


def active(config: "Config") -> list[tuple[Package, PackageEntry | None]]:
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
