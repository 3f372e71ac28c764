"""One project's policy, and the upkeep of the guarded paths that a mount alone cannot hold."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from pith.api import Agent
from pith.api.confine import Access, Policy
from pith.bundled.sandbox import places
from pith.bundled.sandbox.settings import Settings


class Layout:
    def __init__(self, agent: Agent, settings: Settings) -> None:
        self._agent, self._settings = agent, settings
        self._temp = os.path.realpath(tempfile.mkdtemp(prefix="pith-sandbox-"))
        self._resolved: dict[str, str] = {}
        self._repositories: dict[str, list[str]] = {}
        self._placeholders: set[str] = set()
        for folder in settings.writable:  # A command could not make one, as its parent is read-only.
            with suppress(OSError):
                os.makedirs(self._real(folder))

    def policy(self) -> Policy:
        """Made afresh each time, as folders are added and repositories appear."""
        paths: dict[str, Access] = dict.fromkeys([*self._roots(), self._temp], "write")
        agent_dir = self._real(self._agent.config.agent_dir)
        hidden = {agent_dir, *map(self._real, places.hidden_paths(os.environ))}
        hidden -= set(map(self._real, self._settings.visible))
        paths.update(dict.fromkeys([*hidden, *map(self._real, self._settings.hidden)], "none"))
        policy = Policy(paths, self._temp, bool(self._settings.network))
        for path in map(self._real, self._read_only()):
            if policy.access(path) == "write":
                paths[path] = "read"
        for name in places.SHARED_IN_AGENT_DIR.split():
            paths.setdefault(os.path.join(agent_dir, name), "read")
        for path in map(self._real, places.OTHER_AGENTS_SKILLS):
            if policy.access(path) == "none":
                paths.setdefault(path, "read")
        # These may be links into a folder of dotfiles.
        for name in ("auth.json", "models.json", "mcp.json", "mcp-auth.json"):
            paths[self._real(os.path.join(agent_dir, name))] = "none"
        return Policy(_without_redundancy(policy), self._temp, policy.network)

    def _real(self, path: str) -> str:
        return os.path.realpath(self._agent.workspace.resolve(path))

    def _roots(self) -> list[str]:
        """Each is resolved once: a command could otherwise point a link at what it wants to write."""
        named = [self._agent.config.cwd, *self._agent.extra_dirs, *self._settings.writable]
        roots = [self._resolved.setdefault(path, self._real(path)) for path in named]
        return [root for root in roots if os.path.realpath(root) == root]

    def _read_only(self) -> Iterator[str]:
        """What would be run outside the sandbox later. Folders end in a slash."""
        yield os.path.join(self._agent.config.cwd, ".pi", "")
        yield from (sys.prefix, os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        for root in self._roots():
            if root not in self._repositories:
                self._repositories[root] = places.repositories(root)
            if os.path.lexists(settings := os.path.join(root, ".pi")):
                yield settings
            for top in {root, *self._repositories[root]}:
                yield from places.git_controls(top)

    def make_placeholders(self, policy: Policy) -> None:
        """Only what exists can be mounted read-only."""
        for path in [self._real(path) for path in self._read_only() if path.endswith("/")]:
            if not os.path.exists(path) and policy.access(os.path.dirname(path)) == "write":
                with suppress(OSError):
                    os.mkdir(path)
                    self._placeholders.add(path)

    def unmountable(self) -> dict[str, str]:
        """Guarded paths that no mount can hold: links, with their targets, and those that do not exist."""
        paths = {path.rstrip("/") for path in self._read_only()}
        return {path: target for path in paths if (target := self._target(path)) is not None}

    def put_back(self, before: dict[str, str]) -> list[str]:
        """Undo what was done to the `unmountable` paths, and name those that needed it."""
        changed = [path for path, target in before.items() if self._target(path) != target]
        for path in changed:
            if os.path.lexists(path):
                os.rename(path, f"{path}.refused-{os.urandom(3).hex()}")
            if before[path]:
                os.symlink(before[path], path)
        return changed

    def _target(self, path: str) -> str | None:
        """Where a link leads; empty if at most a placeholder is there, and None for anything else."""
        if os.path.islink(path):
            return os.readlink(path)
        return None if os.path.exists(path) and self._real(path) not in self._placeholders else ""

    def remove(self) -> None:
        for folder in self._placeholders:
            with suppress(OSError):
                os.rmdir(folder)
        shutil.rmtree(self._temp, ignore_errors=True)


def _without_redundancy(policy: Policy) -> dict[str, Access]:
    """What is in a hidden folder needs no hiding of its own."""
    return {
        path: access
        for path, access in policy.paths.items()
        if access != "none" or policy.access(os.path.dirname(path)) != "none"
    }
