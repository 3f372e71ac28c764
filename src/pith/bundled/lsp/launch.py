"""Where and how a server runs. Until a project is trusted, nothing that it supplies may run."""

import glob
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from pith.api import Agent, PithError, replace
from pith.api.workspace import Workspace, ancestors
from pith.bundled.lsp.catalogue import Spec
from pith.bundled.lsp.source import is_within

_OWN_PROGRAMS = ("node_modules/.bin", ".venv/bin", "venv/bin")
_GO_OFFLINE = {"GOTOOLCHAIN": "local", "GOPROXY": "off", "GONOPROXY": "none"}


class Place(Struct, frozen=True):
    root: str  # the server's folder
    top: str  # the repository around it, else the working folder
    trusted: bool


async def place_of(agent: Agent, spec: Spec, folder: str) -> Place:
    workspace, cwd = agent.workspace, os.path.realpath(agent.workspace.cwd)
    project = await _repository(workspace, cwd) or cwd
    inside = is_within(folder, project)
    top = project if inside else await _repository(workspace, folder) or folder
    below = [above for above in ancestors(folder) if is_within(above, top)]
    return Place(await _holding(workspace, below, spec.roots) or top, top, inside and agent.config.trusted)


async def _repository(workspace: Workspace, folder: str) -> str | None:
    return await _holding(workspace, filter(_can_be_project, ancestors(folder)), [".git"])


def _can_be_project(folder: str) -> bool:
    """What is installed under the home folder is the user's own, even when pith is started there."""
    return not is_within(os.path.realpath(os.path.expanduser("~")), folder)


async def _holding(workspace: Workspace, folders: Iterable[str], names: list[str]) -> str | None:
    for folder in folders:
        for name in names:
            with suppress(OSError, PithError):
                if await workspace.stat(os.path.join(folder, name)):
                    return folder
    return None


class Launcher:
    """Finds a server's program for one place, and keeps it from running what the project supplies."""

    def __init__(self, agent: Agent, place: Place, search_path: list[str]) -> None:
        self._workspace, self._offline, self._place = agent.workspace, agent.config.offline, place
        tops = list(filter(_can_be_project, dict.fromkeys([place.root, place.top])))
        self._projects = [*tops, *filter(_can_be_project, [os.path.realpath(agent.workspace.cwd)])]
        own = [f"{folder}/{bin}" for folder in tops for bin in _OWN_PROGRAMS]
        self._everywhere = list(filter(os.path.isabs, own + search_path))
        self._path = list(filter(self._allowed, self._everywhere))

    async def prepare(self, name: str, spec: Spec) -> Spec:
        """`spec` with its program found and its precautions taken. The error says why it cannot run."""
        program, trusted = await self._program(name, spec), self._place.trusted
        env, settings, options = (
            {"PATH": os.pathsep.join(self._path)},
            spec.settings,
            spec.initialization_options,
        )
        if name.endswith("pyright"):
            settings = settings | {"python": await self._python(settings.get("python", {}))}
        if name == "ty" and not trusted:
            options = options | {"untrustedWorkspace": True}
        if name == "gopls" and (self._offline or not trusted):
            env |= _GO_OFFLINE if trusted else _GO_OFFLINE | {"CGO_ENABLED": "0"}
        if name == "typescript-language-server" and not trusted:
            if not (tsserver := await self._tsserver(program)):
                raise PithError(f"{name} needs trust (/trust, or --approve), or: {spec.install}")
            options = options | {"tsserver": options.get("tsserver", {}) | {"path": tsserver}}
        command = [program, *spec.command[1:]]
        return replace(
            spec, command=command, env=env | spec.env, settings=settings, initialization_options=options
        )

    async def _program(self, name: str, spec: Spec) -> str:
        command = os.path.expanduser(spec.command[0])
        folders = [self._place.root] if "/" in command else self._everywhere
        if command == "tsc":  # one that comes with tsserver is from before it was a server itself
            folders = [one for one in folders if not await _holding(self._workspace, [one], ["tsserver"])]
        program = await self._which(command, folders)
        if not (program or await _holding(self._workspace, folders, [command])):
            raise PithError(f"{name} is not installed: {spec.install or f'{command} was not found'}")
        if not program or (spec.needs_trust and not self._place.trusted):
            why = "runs the project's code" if program else "is supplied by the project"
            raise PithError(f"{name} {why}, so it needs trust (/trust, or --approve)")
        return program

    async def _python(self, given: dict[str, Any]) -> dict[str, Any]:
        """Pyright runs an interpreter to learn its paths. Unless told which, basedpyright takes .venv's."""
        root, trusted = self._place.root, self._place.trusted
        folders = [root] if "pythonPath" in given else self._path
        python = await self._which(given.get("pythonPath", "python3"), folders)
        packages = [] if trusted else glob.glob(f"{glob.escape(root)}/.venv/lib/*/site-packages")
        return {"analysis": {"extraPaths": packages}, **given, "pythonPath": python or sys.executable}

    async def _tsserver(self, program: str) -> str | None:
        """Left to itself, typescript-language-server runs the TypeScript in the project's node_modules."""
        links = [program, await self._which("tsserver", self._path) or program]
        nearby = [folder for link in links for folder in ancestors(os.path.realpath(link))]
        return await self._which("node_modules/typescript/lib/tsserver.js", filter(self._allowed, nearby))

    async def _which(self, program: str, folders: Iterable[str]) -> str | None:
        usable = (folder for folder in folders if self._allowed(os.path.join(folder, program)))
        folder = await _holding(self._workspace, usable, [program])
        return folder and os.path.join(folder, program)

    def _allowed(self, path: str) -> bool:
        spellings = os.path.normpath(path), os.path.realpath(path)
        return self._place.trusted or not any(
            is_within(one, top) for one in spellings for top in self._projects
        )
