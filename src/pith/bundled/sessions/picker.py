"""Choosing among stored sessions, and renaming or deleting them on the way."""

import asyncio
import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import tee
from typing import Literal

from pith.api import Action, Agent, Cancelled, Choice, PithError
from pith.api.session import Session, SessionInfo
from pith.api.workspace import LocalWorkspace, home_relative
from pith.bundled.sessions.about import name
from pith.bundled.sessions.outline import one_line

Switch = Literal["all folders", "named only", "longest first", "paths"]

_SWITCHES: dict[Switch, str] = {
    "all folders": "tab",
    "named only": "app.session.toggleNamedFilter",
    "longest first": "app.session.toggleSort",
    "paths": "app.session.togglePath",
}
_FIRST = 20  # sessions shown while the others are read, or named where there is no picker
_SLICE_SECONDS = 0.004  # of reading, before keys and painting get a turn
_UNITS = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


async def pick_session(agent: Agent, words: str = "") -> str:
    """The path of a session that has all these words. Other folders are searched if this one has none."""
    picker = _Picker(agent, words)
    most = _FIRST if agent.ui.can_ask else None
    if not (choices := await picker.search("", most)):
        picker.flip("all folders")
        choices = await picker.search("", most)
    if not choices:
        raise PithError(
            f"No session has the id or the words {words!r}" if words else "There are no sessions yet"
        )
    if words and len(choices) == 1 and not picker.on:
        return choices[0].value
    if not agent.ui.can_ask:
        rows = [f"  {picker.shown[c.value].id}  {c.label[:60]}  ({c.detail})" for c in choices[:_FIRST]]
        more = [f"  and {len(choices) - _FIRST:,} more"] if len(choices) > _FIRST else []
        raise PithError("\n".join(["Say which session, by its id:", *rows, *more]))
    everything = partial(picker.search, "")
    if path := await agent.ui.browse(
        "Resume a session", choices, everything, actions=picker.actions, search=picker.search
    ):
        return path
    raise Cancelled


class _Picker:
    def __init__(self, agent: Agent, words: str) -> None:
        self.on: set[Switch] = set()
        self.shown: dict[str, SessionInfo] = {}
        self._agent = agent
        self._words = words
        self._typed = ""
        self._listed: dict[str | None, Iterator[SessionInfo]] = {}
        self.actions = self._actions()

    def flip(self, switch: Switch) -> None:
        self.on ^= {switch}
        self.actions[:] = self._actions()  # in place, since the open picker draws its hints from this list

    def _actions(self) -> list[Action]:
        actions = [
            Action("app.session.rename", "rename", self._rename),
            Action("app.session.delete", "delete", self._delete),
        ]
        for switch, key in _SWITCHES.items():
            actions.append(Action(key, switch + " ✓" * (switch in self.on), partial(self._toggle, switch)))
        return actions

    async def search(self, typed: str, most: int | None = None) -> list[Choice]:
        self._typed = typed
        cwd = None if "all folders" in self.on else self._agent.config.cwd
        # A copy of the listing is kept, so that each file is read only once.
        self._listed[cwd], listed = tee(self._listed.get(cwd) or self._agent.store.each(cwd))
        query, found, resumed = f"{self._words} {typed}", {}, time.monotonic()
        for info in listed:
            if (info.name or "named only" not in self.on) and info.matches(query):
                found[info.path] = info
            if len(found) == most:
                break
            if time.monotonic() > resumed + _SLICE_SECONDS:
                await asyncio.sleep(0)
                resumed = time.monotonic()
        self.shown = found
        infos = list(found.values())
        if "longest first" in self.on:
            infos.sort(key=lambda info: -info.message_count)
        return [self._choice(info) for info in infos]

    def _choice(self, info: SessionInfo) -> Choice:
        details = [_age(info.modified), f"{info.message_count:,} message{'s' * (info.message_count != 1)}"]
        if info.path == self._agent.session.path:
            details.append("current")
        if self.on & {"paths", "all folders"}:
            details.append(home_relative(info.path if "paths" in self.on else info.cwd))
        label = one_line(info.name or info.first_message, 80) or "(empty)"
        return Choice(info.path, label, " · ".join(details))

    async def _toggle(self, switch: Switch, _: str) -> list[Choice]:
        self.flip(switch)
        return await self.search(self._typed)

    async def _rename(self, path: str) -> list[Choice] | None:
        agent, info = self._agent, self.shown.get(path)
        if not info or (answer := await agent.ui.input("Name this session", info.name or "")) is None:
            return None
        if path == agent.session.path:
            name(agent, answer)
        else:
            with Session.open(path) as session:
                session.set_name(answer)
        self._listed.clear()
        return await self.search(self._typed)

    async def _delete(self, path: str) -> list[Choice] | None:
        agent, info = self._agent, self.shown.get(path)
        if path == agent.session.path:
            raise PithError("The session in use cannot be deleted")
        if not info or not await agent.ui.confirm("Delete this session?", self._choice(info).label):
            return None
        with Session.open(path):  # refuses one that another pith has open
            here = LocalWorkspace(os.path.dirname(path))
            if await here.which("trash"):
                await here.run(["trash", path])
            if os.path.lexists(path):
                os.unlink(path)
        self._listed = {cwd: (i for i in infos if i.path != path) for cwd, infos in self._listed.items()}
        return await self.search(self._typed)


def _age(modified: float) -> str:
    seconds = time.time() - modified
    return next((f"{int(seconds // size)}{unit} ago" for unit, size in _UNITS if seconds >= size), "now")
