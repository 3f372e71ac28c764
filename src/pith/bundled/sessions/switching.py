"""Commands that leave this session for another."""

import os
from collections.abc import Callable
from typing import Annotated, Literal

from pith.api import Agent, Cancelled, Choice, Navigate, Pick, PithError, Record, UserMessage, text_of
from pith.api.session import MessageEntry, NoSuchSession, Session, SessionBusy
from pith.bundled.sessions.outline import one_line
from pith.bundled.sessions.picker import pick_session


class Switched(Record, frozen=True):
    """`text` is the prompt that a fork stops short of."""

    summary: str
    session_id: str
    session_file: str | None
    text: str = ""

    def __str__(self) -> str:
        return self.summary


async def new(agent: Agent, parent_session: str | None = None) -> Switched:
    """Start a new session"""
    cwd = agent.config.cwd
    await _go(agent, Navigate("new"), lambda: Session.create(cwd, _directory(agent), parent=parent_session))
    return _switched(agent, "Started a new session")


async def resume(agent: Agent, session: str | None = None) -> Switched:
    """Go on with another session: pick it, or give its path, its id or words from it"""
    try:
        path = agent.store.find(session, agent.config.cwd) if session else await pick_session(agent)
    except NoSuchSession:
        path = await pick_session(agent, session or "")
    if not os.path.exists(path):
        raise PithError(f"There is no session at {path}")
    if agent.session.path and os.path.realpath(path) == os.path.realpath(agent.session.path):
        return _switched(agent, "Already in that session")
    try:
        found = Session.open(path, agent.config.cwd)
    except SessionBusy:
        question = "That session is open in another pith. Work on a copy?"
        if not await agent.ui.confirm(question):
            raise
        with Session.open(path, agent.config.cwd, writable=False) as busy:
            cwd = busy.cwd if os.path.isdir(busy.cwd) else agent.config.cwd
            await _go(agent, Navigate("resume"), lambda: busy.fork(cwd, _directory(agent, cwd)))
        return _switched(agent, "Resumed a copy of the session")
    return await _enter(agent, found, "Resumed", lambda: found)


async def import_(agent: Agent, path: str) -> Switched:
    """Copy a .jsonl session in, and go on with it"""
    cwd = agent.config.cwd
    found = Session.open(os.path.join(cwd, os.path.expanduser(path)), cwd, writable=False)
    if not found.entries():
        found.close()
        raise PithError(f"{found.path} holds no conversation")
    directory = _directory(agent, found.cwd)
    if directory == os.path.dirname(found.path or ""):
        found.close()
        return await resume(agent, found.path)
    return await _enter(agent, found, "Imported", lambda: found.copy(directory))


async def _enter(agent: Agent, found: Session, verb: str, take: Callable[[], Session]) -> Switched:
    """Go on in what `take` makes of a stored session, if its working folder is still there."""
    here = agent.config.cwd
    try:
        way = "there" if os.path.isdir(found.cwd) else await _without_folder(agent, found)
        if way == "continue":
            found.cwd = here
        make = (lambda: found.fork(here, _directory(agent))) if way == "fork" else take
        await _go(agent, Navigate("resume"), make)
    finally:
        if agent.session is not found:
            found.close()
    place = "" if agent.config.cwd == here else f", working in {agent.config.cwd}"
    return _switched(agent, f"{verb} {agent.session.name or agent.session.id}{place}")


async def _without_folder(agent: Agent, found: Session) -> Literal["continue", "fork"]:
    problem = f"The session's folder {found.cwd} does not exist"
    if not agent.ui.can_ask:
        raise PithError(f"{problem}. To go on with a copy here: pith --fork {found.path}")
    choices = [
        Choice("continue", "Continue here", "asks again next time"),
        Choice("fork", "Fork into this folder", "the original stays as it is"),
    ]
    answer = await agent.ui.select(problem, choices)
    if answer is None:
        raise Cancelled
    return "fork" if answer == "fork" else "continue"


def _prompts(agent: Agent) -> list[Choice]:
    return [Choice(id, one_line(text) or "(image)") for id, text in reversed(agent.session.prompts().items())]


async def fork(agent: Agent, entry_id: Annotated[str, Pick("Fork from before", _prompts)]) -> Switched:
    """Start a new session from just before an earlier prompt"""
    entry = agent.session.get(entry_id)
    if not (isinstance(entry, MessageEntry) and isinstance(entry.message, UserMessage)):
        raise PithError(f"{entry_id} is not one of this session's prompts")
    parent_id, text = entry.parent_id, text_of(entry.message.content)
    await _fork(agent, lambda: parent_id)
    offer_prompt(agent, text)
    return _switched(agent, "Forked into a new session", text)


async def clone(agent: Agent) -> Switched:
    """Copy the active branch into a new session"""
    await _fork(agent, lambda: agent.session.leaf_id)
    return _switched(agent, "Cloned into a new session")


async def _fork(agent: Agent, leaf: Callable[[], str | None]) -> None:
    # The leaf is asked for twice, because stopping a run for the move can still add entries.
    def make() -> Session:
        return agent.session.fork(agent.config.cwd, _directory(agent), leaf_id=leaf())

    await _go(agent, Navigate("fork", leaf()), make)


def offer_prompt(agent: Agent, text: str) -> None:
    """Other interfaces get the text in the command's result."""
    if text and agent.ui.mode == "terminal":
        agent.ui.set_editor_text(text)


async def _go(agent: Agent, move: Navigate, make: Callable[[], Session]) -> None:
    async def perform() -> Session:
        return make()

    await agent.navigate(move, perform)


def _directory(agent: Agent, cwd: str | None = None) -> str | None:
    """Sessions that come from an unsaved one are unsaved too."""
    return agent.store.directory(cwd or agent.config.cwd) if agent.session.path else None


def _switched(agent: Agent, summary: str, text: str = "") -> Switched:
    return Switched(summary, agent.session.id, agent.session.path, text)
