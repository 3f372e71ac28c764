"""A local server's process. It needs no SDK, so that the two can start up side by side."""

import asyncio
import os
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator
from contextlib import suppress

from pith.api import explain, printable
from pith.api.workspace import Child, LocalWorkspace
from pith.bundled.mcp.config import Entry
from pith.bundled.mcp.errors import ServerError

_STDERR_TAIL = 1500
_MAX_JUNK_LINES = 1000  # in a row
_GRACE_SECONDS = 2.0
_WATCH_SECONDS = 0.5


async def start_process(entry: Entry, session_dir: str, env: dict[str, str]) -> "ServerProcess":
    """Servers run on this machine and outside any sandbox: the user chose them, not the model."""
    words, workspace = [entry.command, *entry.args], LocalWorkspace(session_dir)
    argv = [os.path.expanduser(word) if word.startswith("~/") else word for word in words]
    try:
        return ServerProcess(await workspace.start(argv, cwd=entry.cwd, env=env, stderr=PIPE))
    except FileNotFoundError:
        hint = ' Its arguments go in "args".' if " " in entry.command else ""
        raise ServerError(f"cannot start: the command {entry.command} was not found.{hint}") from None
    except (OSError, ValueError) as error:
        raise ServerError(f"cannot start: {explain(error)}") from None


class ServerProcess:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._draining = asyncio.create_task(child.keep_last_words(_STDERR_TAIL))
        self._junk_in_a_row = 0
        self._fault = ""
        self.junk = ""  # the first line of its output that was not MCP

    async def lines(self) -> AsyncIterator[bytes]:
        try:
            while self._junk_in_a_row < _MAX_JUNK_LINES and (line := await self._child.stdout.readline()):
                if line.strip():
                    yield line
        except ValueError:
            self._fault = "printed a line of more than 256 MB"

    def judge(self, line: bytes, *, valid: bool) -> None:
        self._junk_in_a_row = 0 if valid else self._junk_in_a_row + 1
        if not (valid or self.junk):
            self.junk = repr(line[:120].decode(errors="replace").strip())
        if self._junk_in_a_row == _MAX_JUNK_LINES:
            self._fault = "does not speak MCP"

    def write(self, line: bytes) -> None:
        if not self._child.stdin.is_closing():
            self._child.stdin.write(line)

    async def exited(self) -> None:
        # Not `wait`: that also waits for the pipes, which a process left behind by the server may hold.
        while self._child.returncode is None:
            await asyncio.sleep(_WATCH_SECONDS)

    async def cause_of_loss(self) -> str:
        if self._fault:
            return self._fault
        with suppress(TimeoutError):
            await asyncio.wait_for(self._child.wait(), _WATCH_SECONDS)
        status = self._child.returncode
        if status is None:
            return "closed its output"
        return f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"

    def evidence(self) -> str:
        """What it printed that may explain a failure."""
        stderr = printable(self._child.last_words.decode(errors="replace")).strip()
        junk = self.junk and f"\nIt printed something that is not MCP: {self.junk}"
        return junk + (stderr and f"\nIts stderr ends: {stderr}")

    async def close(self) -> None:
        try:
            await self._child.stop(_GRACE_SECONDS)
        finally:
            self._draining.cancel()
