"""The workspace whose files and processes obey one policy."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pith.api import Agent, Denied, PithError
from pith.api.confine import Access, Jail, Policy, find_jail
from pith.api.workspace import Env, Launch, WorkspaceWrapper
from pith.bundled.sandbox import places
from pith.bundled.sandbox.settings import Settings


class Confined(WorkspaceWrapper):
    """It refuses everything until `open` has succeeded, so that a failed reload leaves no way out."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.workspace)
        self._agent = agent
        self.settings = Settings()
        self._jail: Jail | None = None
        self._temp = ""
        self._repositories: dict[str, list[str]] = {}
        self._placeholders: set[str] = set()
        self._resolved: dict[str, str] = {}

    def open(self, settings: Settings) -> None:
        self.settings = settings
        self._temp = os.path.realpath(tempfile.mkdtemp(prefix="pith-sandbox-"))
        try:
            self._jail = find_jail(self.policy())
            trial = self.launch(["/bin/sh", "-c", ":"], self.cwd, {})
            done = subprocess.run(trial.argv, env=trial.env, input=b"", capture_output=True, timeout=30)
            if done.returncode:
                raise PithError(done.stderr.decode(errors="replace").strip() or "it failed to start")
        except (PithError, OSError, subprocess.TimeoutExpired) as error:
            self._clean_up()
            raise PithError(f"No sandbox can be had, and pith will not run without: {error}") from None

    def policy(self) -> Policy:
        """Made afresh each time, as folders are added and repositories appear."""
        paths: dict[str, Access] = dict.fromkeys([*self._roots(), self._temp], "write")
        hidden = {
            self._real(path) for path in [*places.hidden_paths(os.environ), self._agent.config.agent_dir]
        }
        hidden -= set(map(self._real, self.settings.visible))
        paths.update(dict.fromkeys([*hidden, *map(self._real, self.settings.hidden)], "none"))
        policy = Policy(paths, self._temp, bool(self.settings.network))
        for path in map(self._real, self._read_only()):
            if policy.access(path) == "write":
                paths[path] = "read"
        agent_dir = self._real(self._agent.config.agent_dir)
        for name in places.SHARED_IN_AGENT_DIR.split():
            paths.setdefault(os.path.join(agent_dir, name), "read")
        # These may be links into a folder of dotfiles.
        for name in ("auth.json", "models.json", "mcp.json", "mcp-auth.json"):
            paths[self._real(os.path.join(agent_dir, name))] = "none"
        return Policy(_without_redundancy(policy), self._temp, policy.network)

    def _real(self, path: str) -> str:
        return os.path.realpath(self.resolve(path))

    def _roots(self) -> list[str]:
        """Each is resolved once: a command could otherwise point a link at what it wants to write."""
        named = [self.cwd, *self._agent.extra_dirs, *self.settings.writable]
        return [self._resolved.setdefault(path, self._real(path)) for path in named]

    def _read_only(self) -> Iterator[str]:
        """What would be run outside the sandbox later. Folders end in a slash."""
        yield os.path.join(self.cwd, ".pi", "")
        yield from (sys.prefix, os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        for root in self._roots():
            if root not in self._repositories:
                self._repositories[root] = places.repositories(root)
            if os.path.lexists(settings := os.path.join(root, ".pi")):
                yield settings
            for top in {root, *self._repositories[root]}:
                yield from places.git_controls(top)

    def check(self, path: str, *, writing: bool) -> None:
        self._require_jail()
        policy, real = self.policy(), os.path.realpath(path)
        if policy.access(real) == "none" or real.startswith("/proc/"):
            raise Denied(f"The sandbox hides {path}, as it may hold credentials.")
        # Removing a link changes the folder that it is in, not the file that it leads to.
        link = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        for target in (real, link) if writing else ():
            if policy.deciding(target) is None:
                writable = ", ".join(path for path, access in policy.paths.items() if access == "write")
                raise Denied(
                    f"The sandbox does not allow changing {target}. Writable: {writable}. "
                    "The user can add a folder with /add-dir."
                )
            in_temp = policy.deciding(target) == self._temp
            if policy.access(target) != "write" or (places.is_guarded_name(target) and not in_temp):
                raise Denied(
                    f"The sandbox keeps {target} read-only, as it controls what runs outside the sandbox."
                )

    def launch(self, argv: Sequence[str], cwd: str, env: Env) -> Launch:
        jail, inner = self._require_jail(), self.inner.launch(argv, cwd, env)
        policy = self.policy()
        # Only what exists can be mounted read-only.
        for path in self._read_only():
            folder = os.path.dirname(self._real(path))
            if path.endswith("/") and not os.path.exists(path) and policy.access(folder) == "write":
                with suppress(OSError):
                    os.mkdir(self._real(path))
                    self._placeholders.add(self._real(path))
        models = self._agent.models
        names, values = models.key_variables(), models.secrets()
        kept = {
            name: value
            for name, value in inner.env.items()
            if name in self.settings.keep_env
            or not (name in names or places.is_secret_name(name) or any(secret in value for secret in values))
        }
        kept.update(TMPDIR=self._temp, XDG_CACHE_HOME=os.path.join(self._temp, "cache"))
        return Launch(jail.command(policy, inner.argv, inner.cwd), inner.cwd, kept)

    def unmountable(self) -> dict[str, str | None]:
        """Guarded paths that no mount can hold: links, with their targets, and those that do not exist."""
        paths = {path.rstrip("/") for path in self._read_only()}
        return {
            path: os.readlink(path) if os.path.islink(path) else None
            for path in paths
            if os.path.islink(path) or not (os.path.exists(path) or self._real(path) in self._placeholders)
        }

    def put_back(self, before: dict[str, str | None]) -> list[str]:
        """Undo what was done to the `unmountable` paths, and name those that needed it."""
        changed = []
        for path, target in before.items():
            now = os.readlink(path) if os.path.islink(path) else None
            if now == target and (
                target or not os.path.exists(path) or self._real(path) in self._placeholders
            ):
                continue
            changed.append(path)
            if os.path.lexists(path):
                os.rename(path, f"{path}.refused-{os.urandom(3).hex()}")
            if target:
                os.symlink(target, path)
        return changed

    def _require_jail(self) -> Jail:
        if self._jail is None:
            raise Denied("The sandbox is not working, so nothing can be run or read. Fix it, then /reload.")
        return self._jail

    async def close(self) -> None:
        await super().close()
        self._clean_up()

    def _clean_up(self) -> None:
        if self._jail:
            self._jail.close()
        self._jail = None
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
