"""The extensions of one agent: when each is loaded, and what it then adds."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from pith.agent.extension import Extension, Renderer
from pith.agent.hooks import FAULTS, blame, blame_file
from pith.types.errors import PithError
from pith.types.events import SessionStart

if TYPE_CHECKING:
    from pith.agent.agent import Agent

DROPPED = "pith.dropped-section"  # a custom entry whose data names a section to leave out on its branch


class Source(Struct, frozen=True):
    """An extension that can be loaded. `name` is "builtin:NAME" or a path.

    It loads at once if `wanted` says so or one of its `tools` is selected. Otherwise it waits until
    such a tool is switched on, its subcommand is run or, with `commands`, a command is looked up.
    """

    name: str
    load: Callable[[], Extension]
    wanted: Callable[[Agent], bool] = lambda agent: True
    tools: Sequence[str] = ()
    commands: bool = False
    subcommands: Sequence[str] = ()

    @property
    def builtin(self) -> bool:
        return self.name.startswith("builtin:")


class Loaded(Struct):
    name: str
    extension: Extension
    milliseconds: float
    error: str | None = None


class Extensions:
    def __init__(self, agent: Agent, sources: Sequence[Source]) -> None:
        self._agent = agent
        self.waiting = {source.name: source for source in sources}
        self.loaded: list[Loaded] = []
        self.renderers: dict[str, Renderer] = {}
        self.shortcuts: dict[str, Callable[[Agent], Any]] = {}
        self._started = False

    def load_wanted(self) -> None:
        wants = self._agent.tools.selection.wants
        self._load(lambda source: source.wanted(self._agent) or any(map(wants, source.tools)))
        self._started = True

    def load_commands(self) -> None:
        self._load(lambda source: source.commands)

    def load_tool(self, name: str) -> None:
        self._load(lambda source: name in source.tools)

    def subcommand(self, name: str) -> Callable[[Agent, list[str]], Any]:
        self._load(lambda source: name in source.subcommands)
        for loaded in self.loaded:
            if name in loaded.extension.subcommands:
                return loaded.extension.subcommands[name]
        raise PithError(f"`pith {name}` is not available: its built-in extension is turned off")

    async def sections(self) -> dict[str, str]:
        """The system prompt as it should now be."""
        found: dict[str, str] = {}
        for loaded in self.loaded:
            found |= await self.sections_of(loaded)
        dropped = self._agent.session.custom(DROPPED)
        return {name: text for name, text in found.items() if text and name not in dropped}

    async def sections_of(self, loaded: Loaded) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, compose in loaded.extension.sections.items():
            try:
                text = compose(self._agent)
                text = await text if inspect.isawaitable(text) else text
                found.update({name: text} if isinstance(text, str) else text or {})
            except FAULTS as error:
                if loaded.name.startswith("builtin:"):
                    raise
                self._agent.ui.notify(blame(compose, error), "error")
        return found

    def _load(self, chosen: Callable[[Source], bool]) -> None:
        sources = [source for source in self.waiting.values() if chosen(source)]
        for source in sources:
            del self.waiting[source.name]
        # All register before any is set up, so that a setup sees every tool and command.
        batch = [
            (source, self._step(source, Loaded(source.name, Extension(), 0), self._import))
            for source in sources
        ]
        self.loaded += [loaded for _, loaded in batch]
        for source, loaded in batch:
            self._step(source, loaded, self._set_up)

    def _step(self, source: Source, loaded: Loaded, step: Callable[[Source, Loaded], None]) -> Loaded:
        """A bundled extension that fails stops pith, since it may be the sandbox; the user's is reported."""
        started = time.perf_counter()
        try:
            step(source, loaded)
        except FAULTS as error:
            if source.builtin:
                raise
            loaded.error = blame_file(source.name, error)
            if not self._agent.parent:
                self._agent.ui.notify(f"Extension failed: {loaded.error}", "error")
        loaded.milliseconds += (time.perf_counter() - started) * 1000
        return loaded

    def _import(self, source: Source, loaded: Loaded) -> None:
        agent = self._agent
        extension = loaded.extension = source.load()
        for hook in extension.hooks:
            agent.hooks.add(hook)
        for tool in extension.tools:
            agent.tools.add(replace(tool, builtin=True) if source.builtin else tool)
        for command in extension.commands:
            if source.builtin:
                command.source = "builtin"
            agent.commands.add(command)
        for name, flag in extension.flags.items():
            agent.flags.setdefault(name.replace("-", "_"), flag.default)
        for name, config in extension.providers.items():
            agent.models.register(name, config)
        self.renderers.update(extension.renderers)
        self.shortcuts.update(extension.shortcuts)

    def _set_up(self, source: Source, loaded: Loaded) -> None:
        for setup in loaded.extension.setups:
            if inspect.iscoroutinefunction(setup):
                raise PithError("a setup function cannot be async: observe SessionStart instead")
            setup(self._agent)
        if self._started:
            missed = [hook for hook in loaded.extension.hooks if hook.subject is SessionStart]
            self._agent.hooks.tell(missed, SessionStart("startup"))
