"""`--ssh host:/folder`: every tool works on another machine, which needs bash and GNU coreutils.

Each file operation is one connection, so set ControlMaster for the host in ~/.ssh/config.
"""

import shlex
from collections.abc import Sequence

from pith.api import Agent, Extension, PithError
from pith.api.workspace import Env, Launch, LocalWorkspace, Stat, Workspace

ext = Extension()
ext.flag("ssh", "Run the tools on HOST:/FOLDER", None)

WRITE = """set -e; mkdir -p "$(dirname "$0")"; real=$(realpath "$0"); draft=$real.$$
trap 'rm -f "$draft"' EXIT; cat >"$draft"; [ "$(stat -c %s "$draft")" = "$1" ]
[ ! -e "$real" ] || chmod --reference="$real" "$draft"; mv "$draft" "$real"
"""


class SshWorkspace(Workspace):
    def __init__(self, host: str, cwd: str, local: Workspace) -> None:
        super().__init__(cwd)
        self._host, self._local = host, local

    def launch(self, argv: Sequence[str], cwd: str, env: Env) -> Launch:
        variables = [f"{name}={value}" for name, value in env.items() if value is not None]
        remote = f"cd {shlex.quote(cwd)} && exec {shlex.join(['env', *variables, *argv])}"
        return self._local.launch(
            ["ssh", "-o", "BatchMode=yes", "--", self._host, remote], self._local.cwd, {}
        )

    async def _shell(self, script: str, path: str, *more: object, input: bytes | None = None) -> bytes:
        done = await self.run(["sh", "-c", script, self.resolve(path), *map(str, more)], input=input)
        if done.code:
            raise PithError(done.stderr.decode(errors="replace").strip() or f"Failed on {path}")
        return done.stdout

    async def stat(self, path: str) -> Stat | None:
        found = await self._shell('[ ! -e "$0" ] || stat -L -c "%A %s %.9Y %a" "$0"', path)
        if not found:
            return None
        letters, size, modified, mode = found.decode().split()
        kind = "file" if letters[0] == "-" else "directory" if letters[0] == "d" else "other"
        return Stat(kind, int(size), int(modified.replace(".", "")), int(mode, 8))

    async def read(self, path: str, start: int = 0, size: int | None = None) -> bytes:
        count = "" if size is None else f"count={size}"
        return await self._shell(
            f'dd if="$0" skip={start} {count} iflag=skip_bytes,count_bytes status=none', path
        )

    async def write(self, path: str, data: bytes) -> None:
        await self._shell(WRITE, path, len(data), input=data)

    async def remove(self, path: str) -> None:
        await self._shell('rm -d "$0"', path)

    async def entries(self, path: str) -> list[str]:
        return (await self._shell('ls -ALp "$0"', path)).decode(errors="replace").splitlines()


@ext.setup
def connect(agent: Agent) -> None:
    if agent.flags["ssh"] and not agent.parent:
        host, _, folder = agent.flags["ssh"].partition(":")
        agent.workspace = SshWorkspace(host, folder or "/", LocalWorkspace(agent.config.cwd))
