"""The workspace on this machine."""

import os
import stat
from collections.abc import Sequence

from pith.types.errors import PithError
from pith.workspace.base import Env, Launch, Stat, Workspace


class LocalWorkspace(Workspace):
    """`bin_dir` goes first on its processes' PATH: Pi keeps the `rg` that it downloads in such a folder."""

    local = True

    def __init__(self, cwd: str, bin_dir: str | None = None) -> None:
        super().__init__(os.path.abspath(cwd))
        self._bin_dir = bin_dir

    async def stat(self, path: str) -> Stat | None:
        try:
            found = os.stat(self.resolve(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        mode = found.st_mode
        return Stat(
            "file" if stat.S_ISREG(mode) else "directory" if stat.S_ISDIR(mode) else "other",
            found.st_size,
            found.st_mtime_ns,
            stat.S_IMODE(mode),
        )

    async def read(self, path: str, start: int = 0, size: int | None = None) -> bytes:
        path = self.resolve(path)
        found = os.stat(path)
        require_regular(path, found)
        with open(path, "rb") as file:
            if start:
                file.seek(start)
            # Asking for more than there is would allocate it all. Files in /proc claim to be empty.
            return file.read()[:size] if size and 0 < found.st_size < size else file.read(size)

    async def write(self, path: str, data: bytes) -> None:
        from pith.workspace.atomic import write_whole

        write_whole(self.resolve(path), data)

    async def remove(self, path: str) -> None:
        path = self.resolve(path)
        (os.rmdir if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)

    async def entries(self, path: str) -> list[str]:
        with os.scandir(self.resolve(path)) as found:
            return [entry.name + "/" if _is_folder(entry) else entry.name for entry in found]

    def launch(self, argv: Sequence[str], cwd: str, env: Env) -> Launch:
        own = {"AI_AGENT": "pith", "PWD": cwd}
        if self._bin_dir:
            own["PATH"] = self._bin_dir + os.pathsep + os.environ.get("PATH", os.defpath)
        merged = {**os.environ, **own, **env}
        return Launch(list(argv), cwd, {name: value for name, value in merged.items() if value is not None})


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Only a link costs a system call, and a broken one is no folder."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def require_regular(path: str, found: os.stat_result) -> None:
    """Opening a FIFO or a device could block forever."""
    if not stat.S_ISREG(found.st_mode):
        kinds = {stat.S_IFDIR: "directory", stat.S_IFIFO: "FIFO", stat.S_IFSOCK: "socket"}
        raise PithError(f"{path} is a {kinds.get(stat.S_IFMT(found.st_mode), 'device')}, not a regular file")
