"""The workspace whose files and processes obey one policy."""

import os
import subprocess
from collections.abc import Sequence

from pith.api import Agent, Denied, PithError
from pith.api.confine import Jail, Policy, find_jail
from pith.api.workspace import Env, Launch, WorkspaceWrapper
from pith.bundled.sandbox import places
from pith.bundled.sandbox.layout import Layout
from pith.bundled.sandbox.settings import Settings


class Confined(WorkspaceWrapper):
    """It refuses everything until `open` has succeeded, so that a failed reload leaves no way out."""

    settings: Settings
    layout: Layout

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.workspace)
        self._agent = agent
        self._jail: Jail | None = None
        self._recent_policy: Policy | None = None

    def open(self, settings: Settings) -> None:
        self.settings = settings
        self.layout = Layout(self._agent, settings)
        try:
            self._jail = find_jail(self.layout.policy())
            trial = self.launch(["/bin/sh", "-c", ":"], self.cwd, {})
            done = subprocess.run(trial.argv, env=trial.env, input=b"", capture_output=True, timeout=30)
            if done.returncode:
                raise PithError(done.stderr.decode(errors="replace").strip() or "it failed to start")
        except (PithError, OSError, subprocess.TimeoutExpired) as error:
            self._clean_up()
            raise PithError(f"No sandbox can be had, and pith will not run without: {error}") from None

    def begin_call(self) -> None:
        self._recent_policy = None

    def check(self, path: str, *, writing: bool) -> None:
        self.require_jail()
        if writing or not self._recent_policy:  # One search may read thousands of files.
            self._recent_policy = self.layout.policy()
        policy, real = self._recent_policy, os.path.realpath(path)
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
            in_temp = policy.deciding(target) == policy.temp
            if policy.access(target) != "write" or (places.is_guarded_name(target) and not in_temp):
                raise Denied(
                    f"The sandbox keeps {target} read-only, as it controls what runs outside the sandbox."
                )

    def launch(self, argv: Sequence[str], cwd: str, env: Env) -> Launch:
        jail, inner = self.require_jail(), self.inner.launch(argv, cwd, env)
        policy = self.layout.policy()
        self.layout.make_placeholders(policy)
        models = self._agent.models
        names, values = models.key_variables(), models.secrets()
        kept = {
            name: value
            for name, value in inner.env.items()
            if name in self.settings.keep_env
            or not (name in names or places.is_secret_name(name) or any(secret in value for secret in values))
        }
        kept.update(TMPDIR=policy.temp, XDG_CACHE_HOME=os.path.join(policy.temp, "cache"))
        return Launch(jail.command(policy, inner.argv, inner.cwd), inner.cwd, kept)

    def require_jail(self) -> Jail:
        if self._jail is None:
            raise Denied("The sandbox is not working, so nothing can be run or read. Fix it, then /reload.")
        return self._jail

    async def close(self) -> None:
        await super().close()
        if self._jail:
            self._clean_up()

    def _clean_up(self) -> None:
        if self._jail:
            self._jail.close()
        self._jail = None
        self.layout.remove()
