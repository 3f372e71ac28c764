"""Which tools are on, by `defaultTools` and the tool flags."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pith.types.errors import PithError


def _is_change(entry: str) -> bool:
    return entry.startswith(("+", "-"))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or ("*" in pattern and fnmatchcase(name, pattern)) for pattern in patterns)


class Selection:
    """`layers` are the `defaultTools` lists, global first. The rest are the command line's flags."""

    def __init__(
        self,
        layers: Sequence[Sequence[str]] = (),
        tools: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        *,
        no_tools: bool = False,
        no_builtin_tools: bool = False,
    ) -> None:
        changes = [entry for entry in tools or () if _is_change(entry)]
        if changes and len(changes) != len(tools or ()):
            raise PithError("--tools takes either plain names or only +name and -name entries, not both")
        self._exclude = exclude
        self._allowed = list(tools) if tools is not None and not changes else None
        if no_tools and self._allowed is None:
            self._allowed = [entry[1:] for entry in changes if entry[0] == "+"]
        self._keeps_mcp = bool(self._allowed) and not any(e.startswith("mcp__") for e in self._allowed or ())
        self._builtin_defaults = not no_builtin_tools
        self._decided: dict[str, bool] = {}
        for layer in () if no_builtin_tools else layers:
            if not layer or not all(map(_is_change, layer)):
                self._builtin_defaults = False
                self._decided = {entry: True for entry in layer if not _is_change(entry)}
            self._change(layer)
        self._change(changes)

    def _change(self, entries: Iterable[str]) -> None:
        self._decided.update((entry[1:], entry[0] == "+") for entry in entries if _is_change(entry))

    @property
    def names(self) -> set[str]:
        """Every tool that was named exactly."""
        return {name for name in [*(self._allowed or self._decided), *self._exclude] if "*" not in name}

    def excludes(self, name: str) -> bool:
        return _matches(name, self._exclude)

    def wants(self, name: str, *, default: bool = False, builtin: bool = False) -> bool:
        if self.excludes(name):
            return False
        if self._allowed is not None:
            return _matches(name, self._allowed)
        return self._decided.get(name, default and (self._builtin_defaults or not builtin))

    def keeps_unnamed_mcp(self, name: str) -> bool:
        """An allowlist that names no MCP tool leaves them all reachable, though not declared."""
        return self._keeps_mcp and not self.excludes(name)

    def admits_some(self, prefix: str) -> bool:
        """Whether a tool whose name starts with `prefix` could be on, before the names are known."""
        if self.excludes(prefix + "*"):
            return False
        if self._allowed is None or self._keeps_mcp:
            return True
        stems = [(entry, entry.partition("*")[0]) for entry in self._allowed]
        return any(
            entry.startswith(prefix) or (stem != entry and prefix.startswith(stem)) for entry, stem in stems
        )
