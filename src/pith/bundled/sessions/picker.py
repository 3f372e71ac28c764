"""Choosing among stored sessions, and renaming or deleting them on the way."""

import asyncio
import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import tee

from pith.api import Action, Agent, Cancelled, Choice, PithError
from pith.api.session import Session, SessionInfo
from pith.bundled.sessions.about import name
from pith.bundled.sessions.outline import one_line

_FIRST = 30  # sessions shown while the others are read
_LISTED = 20  # sessions named where there is no picker
_UNITS = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


async def pick_session(agent: Agent, words: str = "") -> str:
    """The path of a session that has all these words. Other folders are searched if this one has none."""
    picker = _Picker(agent, words)
    most = _FIRST if agent.ui.can_ask else None
    if not (choices := await picker.search("", most)):
        picker.everywhere = True
        choices = await picker.search("", most)
    if not choices:
        raise PithError(
            f"No session has the id or the words {words!r}" if words else "There are no sessions yet"
        )
    if words and len(choices) == 1 and not picker.everywhere:
        return choices[0].value
    if not agent.ui.can_ask:
        rows = [f"  {picker.shown[c.value].id}  {c.label[:60]}  ({c.detail})" for c in choices[:_LISTED]]
        more = [f"  and {len(choices) - _LISTED:,} more"] if len(choices) > _LISTED else []
        raise PithError("\n".join(["Say which session, by its id:", *rows, *more]))
    actions = [
        Action("tab", "all folders", picker.toggle_folders),
        Action("app.session.rename", "rename", picker.rename),
        Action("app.session.delete", "delete", picker.delete),
        Action("app.session.toggleNamedFilter", "named only", picker.toggle_named),
        Action("app.session.toggleSort", "sort", picker.toggle_order),
        Action("app.session.togglePath", "paths", picker.toggle_paths),
    ]
    everything = partial(picker.search, "")
    path = await agent.ui.browse(
        "Resume a session", choices, everything, actions=actions, search=picker.search
    )
    if path is None:
        raise Cancelled
    return path


class _Picker:
    def __init__(self, agent: Agent, words: str) -> None:
        self.everywhere = False
        self.shown: dict[str, SessionInfo] = {}
        self._agent = agent
        self._words = words
        self._typed = ""
        self._named_only = self._longest_first = self._paths = False
        self._listed: dict[bool, Iterator[SessionInfo]] = {}

    async def search(self, typed: str, most: int | None = None) -> list[Choice]:
        self._typed = typed
        everywhere, found = self.everywhere, {}
        if everywhere not in self._listed:
            cwd = None if everywhere else self._agent.config.cwd
            self._listed[everywhere] = self._agent.store.each(cwd)
        self._listed[everywhere], listed = tee(self._listed[everywhere])  # so each file is read only once
        query = f"{self._words} {typed}".strip()
        for info in listed:
            if (info.name or not self._named_only) and (not query or info.matches(query)):
                found[info.path] = info
            if len(found) == most:
                break
            await asyncio.sleep(0)  # The first search reads the files; keys must still get through.
        self.shown = found
        infos = sorted(found.values(), key=lambda info: -info.message_count if self._longest_first else 0)
        return [self._choice(info) for info in infos]

    def _choice(self, info: SessionInfo) -> Choice:
        details = [_age(info.modified), f"{info.message_count:,} message{'s' * (info.message_count != 1)}"]
        if info.path == self._agent.session.path:
            details.append("current")
        if self._paths or self.everywhere:
            details.append(_tilde(info.path if self._paths else info.cwd))
        return Choice(
            info.path, one_line(info.name or info.first_message, 80) or "(empty)", " · ".join(details)
        )

    async def toggle_folders(self, _: str) -> list[Choice]:
        self.everywhere = not self.everywhere
        return await self.search(self._typed)

    async def toggle_named(self, _: str) -> list[Choice]:
        self._named_only = not self._named_only
        return await self.search(self._typed)

    async def toggle_order(self, _: str) -> list[Choice]:
        self._longest_first = not self._longest_first
        return await self.search(self._typed)

    async def toggle_paths(self, _: str) -> list[Choice]:
        self._paths = not self._paths
        return await self.search(self._typed)

    async def rename(self, path: str) -> list[Choice] | None:
        agent, info = self._agent, self.shown.get(path)
        if not info or (answer := await agent.ui.input("Name this session", info.name or "")) is None:
            return None
        try:
            if path == agent.session.path:
                name(agent, answer)
            else:
                with Session.open(path) as session:
                    session.set_name(answer)
        except PithError as error:
            agent.ui.notify(str(error), "error")
            return None
        self._listed.clear()
        return await self.search(self._typed)

    async def delete(self, path: str) -> list[Choice] | None:
        agent, info = self._agent, self.shown.get(path)
        if path == agent.session.path:
            agent.ui.notify("The session in use cannot be deleted", "error")
            return None
        if not info or not await agent.ui.confirm("Delete this session?", self._choice(info).label):
            return None
        try:
            with Session.open(path):  # refuses one that another pith has open
                await _discard(path)
        except (PithError, OSError) as error:
            agent.ui.notify(f"Not deleted: {error}", "error")
            return None
        self._listed = {key: (i for i in infos if i.path != path) for key, infos in self._listed.items()}
        return await self.search(self._typed)


async def _discard(path: str) -> None:
    from pith.api.workspace import LocalWorkspace

    here = LocalWorkspace(os.path.dirname(path))
    if await here.which("trash"):
        await here.run(["trash", path])
    if os.path.lexists(path):
        os.unlink(path)


def _age(modified: float) -> str:
    seconds = time.time() - modified
    return next((f"{int(seconds // size)}{unit} ago" for unit, size in _UNITS if seconds >= size), "now")


def _tilde(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if (path + "/").startswith(home + "/") else path
