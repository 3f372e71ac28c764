"""A policy as bubblewrap's mounts and namespaces."""

import os
import signal
import stat
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from pith.types.errors import PithError
from pith.workspace.confine.policy import Access, Policy


class Bubblewrap:
    def __init__(self, policy: Policy) -> None:
        candidates = (os.path.realpath(os.path.join(folder, "bwrap")) for folder in os.get_exec_path())
        found = [path for path in candidates if os.access(path, os.X_OK) and policy.access(path) != "write"]
        if not found:
            raise PithError("bwrap is not on the PATH. Install your system's `bubblewrap` package")
        self._program = found[0]
        self._signature = os.fsencode(f"\0--bind\0{policy.temp}\0{policy.temp}\0")
        self._recent_sockets: deque[list[str]] = deque(maxlen=32)  # those hidden from each command

    def command(self, policy: Policy, argv: Sequence[str], cwd: str) -> list[str]:
        paths: dict[str, Access] = {**dict.fromkeys(policy.pinned(), "write"), **policy.paths}
        sockets = [socket for socket in _listening_sockets() if _is_reachable(policy, socket)]
        self._recent_sockets.append(sockets)
        paths.update((socket, "none") for socket in sockets)
        arguments = [self._program, "--unshare-all", "--cap-drop", "ALL", *["--share-net"] * policy.network]
        arguments += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        emptied = []
        for path, access in sorted(paths.items()):  # so that a folder comes before what is in it
            if not os.path.exists(path):
                continue
            if access != "none":
                arguments += ["--bind" if access == "write" else "--ro-bind", path, path]
            elif os.path.isdir(path):
                arguments += ["--tmpfs", path]
                emptied += ["--remount-ro", path]
            else:
                arguments += ["--ro-bind", "/dev/null", path]
        return [*arguments, *emptied, "--chdir", cwd, "--", *argv]

    def stumbled(self, output: str) -> bool:
        """A socket may go between being listed and being hidden, and bwrap then gives up."""
        line = output.partition("\n")[0]
        named = any(f"{socket}: " in line for sockets in self._recent_sockets for socket in sockets)
        return named and line.startswith("bwrap: Can't ")

    def close(self) -> None:
        """A sandbox lives as long as its first process, which is known by naming our own temp folder."""
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
                if self._signature in file.read():
                    os.kill(int(pid), signal.SIGKILL)


def _listening_sockets() -> set[str]:
    """A read-only mount does not stop a connection, and Docker or tmux would run what they are sent."""
    with open("/proc/net/unix", "rb") as table:
        rows = (line.rstrip(b"\n").split(None, 7) for line in table)
        names = {os.fsdecode(row[7]) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
    return set(map(os.path.realpath, names))


def _is_reachable(policy: Policy, socket: str) -> bool:
    try:
        visible = policy.access(socket) != "none" and not socket.startswith("/dev/")
        return visible and stat.S_ISSOCK(os.stat(socket).st_mode)
    except OSError:
        return False
