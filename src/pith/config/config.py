"""The settings, trust and resources that apply in one working folder."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pith.config import trust
from pith.config.files import absolute, convert
from pith.config.layers import Layer, merge, unknown_keys
from pith.config.settings import GLOBAL_ONLY, Settings, modernize
from pith.types.errors import PithError

if TYPE_CHECKING:
    from pith.config.resources import Resource

T = TypeVar("T")
Kind = Literal["extensions", "skills", "prompts", "themes"]
SaveScope = Literal["global", "project"]

KINDS: tuple[Kind, ...] = ("extensions", "skills", "prompts", "themes")
# Under "pith", these hold the entries that Pi could not load from its own lists.
_OWN_LISTS = ("packages", "extensions")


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
        self._sections: dict[tuple[str, type], Any] = {}
        self._section_types: dict[str, type] = {}

    @classmethod
    def load(cls, cwd: str, *, agent_dir: str | None = None, approve: bool | None = None) -> "Config":
        config = cls(cwd, agent_dir=agent_dir, approve=approve)
        config.reload()
        return config

    def reload(self) -> None:
        """Read the files again. If one is broken, the earlier values stay in force."""
        self._read()
        self.warnings.clear()
        self.fetched.clear()
        for layer in self.layers:
            self._warn_of_keys(layer, unknown_keys(layer.raw, layer.settings), only_misspelt=True)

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
        if message not in self.warnings:
            self.warnings.append(message)

    def _warn_of_keys(
        self, layer: Layer, keys: Iterable[tuple[str, str, Iterable[str]]], only_misspelt: bool = False
    ) -> None:
        for prefix, key, known in keys:
            from pith.config.mistakes import closest, unknown_key

            # Pi's extensions keep keys of their own in this file, and those are no mistake.
            if (meant := closest(key, known)) or not only_misspelt:
                self.warn(unknown_key(layer.path, prefix + key, meant and prefix + meant))

    @property
    def tool_layers(self) -> list[list[str]]:
        return [tools for layer in self.layers if (tools := layer.settings.default_tools) is not None]

    @property
    def section_names(self) -> list[str]:
        return [name for name in self.settings.pith if name not in _OWN_LISTS]

    def check_sections(self, valid: Iterable[str]) -> None:
        """Warn of keys under "pith" that misspell a valid name. Others may be an extension's own."""
        known = [*valid, *_OWN_LISTS]
        for layer in self.layers:
            strange = [("pith.", name, known) for name in layer.settings.pith if name not in known]
            self._warn_of_keys(layer, strange, only_misspelt=True)

    def section(self, name: str, type: type[T]) -> T:
        """`"pith": {name: ...}` as the given struct, with the project's values over the user's."""
        if (name, type) not in self._sections:
            self._section_types[name] = type
            raw: Any = None
            value = None
            for layer in self.layers:
                if name in layer.settings.pith:
                    raw = merge(raw, layer.settings.pith[name])
                    value = convert(raw, type, layer.path, f"pith.{name}")
                    self._warn_of_keys(layer, unknown_keys(layer.settings.pith[name], value, f"pith.{name}."))
            self._sections[name, type] = type() if value is None else value
        section: T = self._sections[name, type]
        return section

    def section_layers(self, name: str, type: type[T]) -> tuple[T, T]:
        """The user's and the project's section, apart. One that is absent holds the defaults."""
        self._section_types[name] = type
        values = [type(), type()]
        for index, layer in enumerate(self.layers):
            if (raw := layer.settings.pith.get(name)) is not None:
                values[index] = convert(raw, type, layer.path, f"pith.{name}")
                self._warn_of_keys(layer, unknown_keys(raw, values[index], f"pith.{name}."))
        return values[0], values[1]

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
        path = self.writable(scope).path
        if scope == "project" and keys[0] in GLOBAL_ONLY:
            raise PithError(f"{keys[0]} can only be set globally")
        if value is not None:
            import msgspec

            change = msgspec.to_builtins(value)
            for key in reversed(keys):
                change = {key: change}
            sections = convert(modernize(change), Settings, "Not saved").pith
            for name, type in self._section_types.items():
                if name in sections:
                    convert(
                        merge(self.settings.pith.get(name), sections[name]), type, "Not saved", f"pith.{name}"
                    )
        update_json(path, keys, value)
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
