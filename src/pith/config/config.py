"""The settings, trust and resources that apply in one working folder."""

import os
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec

from pith.config import trust
from pith.config.files import absolute, convert
from pith.config.layers import Layer, unknown_keys
from pith.config.settings import GLOBAL_ONLY, OWN_SECTIONS, Settings, modernize
from pith.types.errors import PithError, closest
from pith.types.json import merge

if TYPE_CHECKING:
    from pith.config.resources import Resource

T = TypeVar("T")
Kind = Literal["extensions", "skills", "prompts", "themes"]
SaveScope = Literal["global", "project"]

KINDS: tuple[Kind, ...] = ("extensions", "skills", "prompts", "themes")


class Config:
    """`Config(...)` holds the defaults and has read nothing; `Config.load(...)` has read the files."""

    def __init__(self, cwd: str, *, agent_dir: str | None = None, approve: bool | None = None) -> None:
        self.cwd = os.path.abspath(cwd)
        self.agent_dir = absolute(
            agent_dir or os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", os.getcwd()
        )
        self.data_dir = os.path.join(self.agent_dir, "pith")
        self.project_dir = os.path.join(self.cwd, ".pi")
        self.trust_file = os.path.join(self.agent_dir, "trust.json")
        self.offline = os.environ.get("PI_OFFLINE", "").lower() in ("1", "true", "yes")
        self.approve = approve
        self.extra_packages: Sequence[str] = ()  # From `-e`: their skills, templates and themes load too.
        self.on_install: Callable[[str], object] | None = None  # If set, missing packages are fetched.
        self.fetched: set[object] = set()
        self.trusted = False
        self.protected: list[str] = []
        self.undecided: list[str] = []
        self.layers = [Layer("user", self.agent_dir)]
        self.settings = Settings()
        self.warnings: list[str] = []
        self._warned: set[str] = set()
        self._sections: dict[tuple[str, type], Any] = {}
        self._built_in_types = dict(OWN_SECTIONS)
        self._section_types = ChainMap({}, self._built_in_types)  # Those of the user's extensions come first.

    @classmethod
    def load(cls, cwd: str, *, agent_dir: str | None = None, approve: bool | None = None) -> "Config":
        config = cls(cwd, agent_dir=agent_dir, approve=approve)
        config.reload()
        return config

    def reload(self) -> None:
        """Read the files again. If one is broken, the earlier values stay in force."""
        self._section_types.clear()
        self._read()
        self.warnings.clear()
        self._warned.clear()
        self.fetched.clear()
        self._check_layers()

    def _read(self) -> None:
        layers = [Layer.read("user", self.agent_dir)]
        separate = self.project_dir != self.agent_dir
        protected = trust.protected_resources(self.cwd, self.project_dir if separate else None)
        decision = self.approve
        if decision is None:
            saved = trust.saved_decision(self.trust_file, self.cwd)
            default = layers[0].settings.default_project_trust
            decision = saved[1] if saved else None if default == "ask" else default == "always"
        if decision and separate:
            layers.append(Layer.read("project", self.project_dir))
        settings = layers[0].settings
        if layers[-1].scope == "project" and layers[-1].raw:
            allowed = {key: value for key, value in layers[-1].raw.items() if key not in GLOBAL_ONLY}
            settings = convert(merge(layers[0].raw, allowed), Settings, layers[-1].path)
        for layer in layers:
            self._typed_sections(layer, layer.path)
        self.layers, self.settings, self.trusted = layers, settings, bool(decision)
        self.protected, self.undecided = protected, protected if decision is None else []
        self._sections.clear()

    def decide(self, trusted: bool, *, remember: bool = True, folder: str | None = None) -> None:
        """Trust this project or not, and save that for `folder` (itself or one above) in trust.json."""
        if remember:
            from pith.config.update import update_json

            here, folder = os.path.realpath(self.cwd), os.path.realpath(folder or self.cwd)
            update_json(self.trust_file, [folder], trusted)
            if folder != here:
                update_json(self.trust_file, [here], None)  # A closer decision would hide this one.
        self.approve = trusted
        self.reload()

    def warn(self, message: str) -> None:
        """Queue a warning, once until the next reload."""
        if message not in self._warned:
            self._warned.add(message)
            self.warnings.append(message)

    @property
    def tool_layers(self) -> list[list[str]]:
        return [tools for layer in self.layers if (tools := layer.settings.default_tools) is not None]

    @property
    def section_names(self) -> list[str]:
        return list(self.settings.pith)

    def check_sections(self, types: Mapping[str, Callable[[], Any]]) -> None:
        """Hold the keys under "pith" to these types from now on. A type is fetched only if its key is set."""
        self._built_in_types |= types
        self._check_layers()

    def section(self, name: str, type: type[T]) -> T:
        """`"pith": {name: ...}` as the given struct, with the project's values over the user's."""
        if (name, type) not in self._sections:
            self.section_layers(name, type)  # So that a wrong value is named with its own file.
            self._sections[name, type] = msgspec.convert(self.settings.pith.get(name, {}), type)
        section: T = self._sections[name, type]
        return section

    def section_layers(self, name: str, type: type[T]) -> tuple[T, T]:
        """The user's and the project's section, apart. One that is absent holds the defaults."""
        user, *project = (
            convert(layer.settings.pith.get(name, {}), type, layer.path, f"pith.{name}")
            for layer in self.layers
        )
        if name not in self._section_types:
            self._section_types[name] = lambda: type
            self._check_layers()
        return user, project[0] if project else type()

    def _typed_sections(self, layer: Layer, origin: str) -> dict[str, Any]:
        return {
            name: convert(raw, self._section_types[name](), origin, f"pith.{name}")
            for name, raw in layer.settings.pith.items()
            if name in self._section_types
        }

    def _check_layers(self) -> None:
        for layer in self.layers:
            for message in self._mistaken_keys(layer, layer.path):
                self.warn(message)

    def _mistaken_keys(self, layer: Layer, origin: str) -> Iterator[str]:
        """Outside a typed section an unknown key may be some extension's, so only near misses count."""
        sections, known = self._typed_sections(layer, origin), self._section_types
        strange = [
            *unknown_keys(layer.raw, layer.settings),
            *(("pith.", name, known) for name in layer.settings.pith if name not in known),
            *unknown_keys(layer.settings.pith, sections, "pith."),
        ]
        for prefix, key, valid in strange:
            from pith.config.mistakes import unknown_key

            if not prefix and key in known:
                yield unknown_key(origin, key, f"pith.{key}")
            elif meant := closest(key, valid):
                yield unknown_key(origin, prefix + key, prefix + meant)
            elif prefix.startswith("pith.") and prefix != "pith.":
                yield unknown_key(origin, prefix + key, None)

    def writable(self, scope: SaveScope) -> Layer:
        """The layer that a save goes to. An untrusted project is written only while it holds nothing."""
        if scope == "global":
            return self.layers[0]
        if not self.trusted and (self.protected or self.approve is False):
            raise PithError("This project is not trusted. Pass --approve, or decide with /trust.")
        return self.layers[1] if self.layers[1:] else Layer("project", self.project_dir)

    def save(self, keys: str | Sequence[str], value: Any, scope: SaveScope = "global") -> None:
        """Store one setting, named as in the file (`["retry", "maxRetries"]`). None removes it."""
        from pith.config.update import update_json

        keys = keys.split(".") if isinstance(keys, str) else keys
        layer = self.writable(scope)
        if scope == "project" and keys[0] in GLOBAL_ONLY:
            raise PithError(f"{keys[0]} can only be set globally")
        if value is not None:
            change = msgspec.to_builtins(value)
            for key in reversed(keys):
                change = {key: change}
            change = modernize(change)
            draft = Layer(layer.scope, layer.folder, change, convert(change, Settings, "Not saved"))
            if mistake := next(self._mistaken_keys(draft, "Not saved"), None):
                raise PithError(mistake)
        update_json(layer.path, keys, value)
        self._read()

    def save_list(self, key: str, items: Sequence[str], scope: SaveScope = "global") -> None:
        """Like `save`, but adds and removes single items, so that comments between them stay."""
        from pith.config.update import update_list

        update_list(self.writable(scope).path, key, items)
        self._read()

    def file(self, name: str) -> str | None:
        """The trusted project's `.pi/name`, else the agent folder's."""
        paths = (os.path.join(layer.folder, name) for layer in reversed(self.layers))
        return next(filter(os.path.exists, paths), None)

    def builtin_enabled(self, name: str) -> bool:
        enabled = True
        for layer in self.layers:
            entries = layer.settings.extensions
            if f"-builtin:{name}" in entries or f"+builtin:{name}" in entries:
                enabled = f"-builtin:{name}" not in entries
        return enabled

    def resources(self, kind: Kind, extra: Sequence[str] = (), discover: bool = True) -> "list[Resource]":
        """What is switched on, strongest first: `extra`, the project's, the user's, then packages'."""
        if not (extra or self.extra_packages or (discover and self._may_hold(kind))):
            return []
        from pith.config.resources import find_resources

        return [resource for resource in find_resources(self, kind, extra, discover) if resource.enabled]

    def themes(self, flags: Mapping[str, Any]) -> "list[Resource]":
        """The theme files, given `--theme` and `--no-themes`."""
        return self.resources("themes", flags.get("theme") or (), not flags.get("no_themes"))

    def _may_hold(self, kind: Kind) -> bool:
        """A few stats that spare a bare start the import of the finder."""
        if kind == "skills" and (
            os.path.isdir(trust.user_skills_folder()) or (self.trusted and self.protected)
        ):
            return True
        return any(
            any(key in keys for key in (kind, "packages") for keys in (layer.raw, layer.settings.pith))
            or os.path.isdir(os.path.join(layer.folder, kind))
            for layer in self.layers
        )
