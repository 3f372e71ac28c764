"""Which extensions an agent gets: the bundled ones, then the user's."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pith.api import Agent, Extension, PithError, Source, replace
from pith.bundled import CORE, OPTIONAL
from pith.config import Config


class Sources:
    """`given` are extension objects from a program. Children share the modules that their root loaded."""

    def __init__(self, given: Sequence[Extension] = ()) -> None:
        self._given = [Source(f"<extension {n}>", partial(given.__getitem__, n)) for n in range(len(given))]
        self._current: list[Source] = []
        self._unused = False

    def __call__(self, agent: Agent) -> list[Source]:
        if agent.parent is None and not self._unused:
            self.find(agent.config, agent.flags)
        self._unused = False
        return self._current

    def find(self, config: Config, flags: Mapping[str, Any]) -> list[Source]:
        """Look afresh. The next agent to load gets these, so that no file is run twice."""
        asked = flags.get("extension") or ()
        discover = not flags.get("no_extensions")
        bundled = _optional(config, [name for name in asked if name.startswith("builtin:")], discover)
        if flags.get("no_mcp"):
            bundled = [source for source in bundled if source.name != "builtin:mcp"]
        self._current = [*CORE, *bundled, *_from_files(config, asked, discover), *self._given]
        self._unused = True
        return self._current


def _optional(config: Config, asked: list[str], discover: bool) -> list[Source]:
    known = [source.name for source in OPTIONAL]
    for name in asked:
        if name not in known:
            raise PithError(f"There is no {name}. The built-in extensions are {', '.join(known)}")
    return [
        replace(source, wanted=lambda agent: True) if source.name in asked else source
        for source in OPTIONAL
        if source.name in asked or (discover and config.builtin_enabled(source.name.partition(":")[2]))
    ]


def _from_files(config: Config, asked: Sequence[str], discover: bool) -> list[Source]:
    resources = config.resources(
        "extensions", [name for name in asked if not name.startswith("builtin:")], discover
    )
    if not resources:
        return []
    from pith.sdk.loader import file_sources

    return file_sources(config, resources)
