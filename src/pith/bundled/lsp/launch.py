"""Where and how a server runs. Until a project is trusted, nothing that it supplies may run."""

import glob
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from pith.api import Agent, PithError, replace
from pith.api.config import ancestors
from pith.api.workspace import Workspace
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


async def prepare(agent: Agent, name: str, spec: Spec, place: Place, search_path: list[str]) -> Spec:
    """`spec` with its program found and its precautions taken. The error says why it cannot run."""
    projects = list(filter(_can_be_project, [place.root, place.top, os.path.realpath(agent.workspace.cwd)]))

    def allowed(path: str) -> bool:
        spellings = os.path.normpath(path), os.path.realpath(path)
        return place.trusted or not any(is_within(one, folder) for one in spellings for folder in projects)

    async def which(program: str, folders: list[str]) -> str | None:
        usable = (folder for folder in folders if allowed(os.path.join(folder, program)))
        folder = await _holding(agent.workspace, usable, [program])
        return folder and os.path.join(folder, program)

    tops = filter(_can_be_project, dict.fromkeys([place.root, place.top]))
    own = [f"{folder}/{bin}" for folder in tops for bin in _OWN_PROGRAMS]
    everywhere = list(filter(os.path.isabs, own + search_path))
    path = list(filter(allowed, everywhere))
    command = os.path.expanduser(spec.command[0])
    folders = [place.root] if "/" in command else everywhere
    if command == "tsc":  # one that comes with tsserver is from before it was a server itself
        folders = [
            folder for folder in folders if not await _holding(agent.workspace, [folder], ["tsserver"])
        ]
    program = await which(command, folders)
    if not (program or await _holding(agent.workspace, folders, [command])):
        raise PithError(f"{name} is not installed: {spec.install or f'{command} was not found'}")
    if not program or (spec.needs_trust and not place.trusted):
        why = "runs the project's code" if program else "is supplied by the project"
        raise PithError(f"{name} {why}, so it needs trust (/trust, or --approve)")

    env, settings, options = {"PATH": os.pathsep.join(path)}, spec.settings, dict[str, object]()
    if name.endswith("pyright"):
        # They run an interpreter to learn its paths. Unless told which, basedpyright takes the one in .venv.
        given = settings.get("python", {})
        python = await which(
            given.get("pythonPath", "python3"), [place.root] if "pythonPath" in given else path
        )
        packages = [] if place.trusted else glob.glob(f"{glob.escape(place.root)}/.venv/lib/*/site-packages")
        settings = settings | {
            "python": {"analysis": {"extraPaths": packages}, **given, "pythonPath": python or sys.executable}
        }
    if name == "ty" and not place.trusted:
        options = {"untrustedWorkspace": True}
    if name == "gopls" and (agent.config.offline or not place.trusted):
        env |= _GO_OFFLINE if place.trusted else _GO_OFFLINE | {"CGO_ENABLED": "0"}
    if name == "typescript-language-server" and not place.trusted:
        # Left to itself, it runs the TypeScript in the project's node_modules.
        links = [program, await which("tsserver", path) or program]
        nearby = [folder for link in links for folder in ancestors(os.path.realpath(link)) if allowed(folder)]
        tsserver = await which("node_modules/typescript/lib/tsserver.js", nearby)
        if not tsserver:
            raise PithError(f"{name} needs trust (/trust, or --approve), or: {spec.install}")
        options = {"tsserver": spec.initialization_options.get("tsserver", {}) | {"path": tsserver}}
    return replace(
        spec,
        command=[program, *spec.command[1:]],
        env=env | spec.env,
        settings=settings,
        initialization_options=spec.initialization_options | options,
    )
