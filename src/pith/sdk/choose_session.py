"""The session that the session flags ask for."""

import os
from typing import Any

from pith.agent.store import session_store
from pith.api import UI, Cancelled, PithError
from pith.config import Config
from pith.session import Session, SessionBusy, SessionStore

_EXCLUSIVE = {
    "fork": ("session", "continue", "resume", "no_session"),
    "session_id": ("session", "continue", "resume"),
}


def _check(flags: dict[str, Any]) -> None:
    for flag, others in _EXCLUSIVE.items():
        for other in others:
            if flags.get(flag) and flags.get(other):
                raise PithError(f"--{flag} cannot be combined with --{other}".replace("_", "-"))


async def choose_session(config: Config, flags: dict[str, Any], ui: UI) -> Session:
    _check(flags)
    cwd, id = config.cwd, flags.get("session_id")
    store = session_store(config, flags)
    if flags.get("no_session"):
        return Session.create(cwd, None, id=id)
    path = store.with_id(id, cwd) if id else None
    if flags.get("fork"):
        if path:
            raise PithError(f"A session with the id {id} already exists")
        return _fork(store, store.find(flags["fork"], cwd), cwd, id)
    if reference := flags.get("session"):
        path = store.find(reference, cwd)
        if not store.is_path(reference) and (elsewhere := store.other_project(path, cwd)):
            return await _offer_fork(store, path, cwd, ui, f"That session belongs to {elsewhere}.")
    elif flags.get("continue"):
        path = store.latest(cwd)
    if path is None:
        return Session.create(cwd, store.directory(cwd), id=id)
    return await _open(store, path, cwd, ui)


async def _open(store: SessionStore, path: str, cwd: str, ui: UI) -> Session:
    try:
        session = Session.open(path, cwd)
    except SessionBusy as error:
        obstacle = str(error)
    else:
        if os.path.isdir(session.cwd):
            return session
        session.close()
        obstacle = f"The session's directory {session.cwd} no longer exists."
    return await _offer_fork(store, path, cwd, ui, obstacle)


async def _offer_fork(store: SessionStore, path: str, cwd: str, ui: UI, obstacle: str) -> Session:
    if not ui.can_ask or ui.mode == "rpc":
        raise PithError(f"{obstacle}\nTo go on in a copy here: pith --fork {path}")
    if not await ui.confirm("Fork it into this directory?", obstacle):
        raise Cancelled
    return _fork(store, path, cwd, None)


def _fork(store: SessionStore, path: str, cwd: str, id: str | None) -> Session:
    with Session.open(path, cwd, writable=False) as original:
        return original.fork(cwd, store.directory(cwd), id=id)
