"""Local processes. Each leads a session of its own, so that it can be killed with all that it started."""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO, Self

from pith.types.errors import PithError
from pith.workspace.base import CHUNK, Launch

_LINGER = 0.05  # seconds for which output is still awaited after the exit, as from `> >(tee log)`
_READ_SIZE = 1 << 16
LARGE_HEAP_ENV = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # huge pages: a quarter off such a program


class Process:
    """A program whose output is iterated. Leaving `async with` before it has exited kills it."""

    def __init__(self, launch: Launch, running: set[int], input: bytes | None, merge_stderr: bool) -> None:
        self._loop = asyncio.get_running_loop()
        self._running = running
        self._errors = None if merge_stderr else _scratch_file()
        self._popen = subprocess.Popen(
            _checked(launch),
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.DEVNULL if input is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors or subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._popen.stdout
        self.pid = self._popen.pid
        self.output: IO[bytes] = self._popen.stdout
        self.output_open = True  # still so after iterating, if a background job holds the pipe
        running.add(self.pid)
        os.set_blocking(self.output.fileno(), False)
        self._wake = asyncio.Event()
        self._exited = asyncio.Event()
        self._watch_exit()
        if input is not None:
            threading.Thread(target=_feed, args=(self._popen.stdin, input), daemon=True).start()

    def _watch_exit(self) -> None:
        def exited() -> None:
            self._popen.wait()
            self._running.discard(self.pid)
            self._exited.set()
            self._wake.set()

        def pidfd_ready() -> None:
            self._loop.remove_reader(pidfd)
            os.close(pidfd)
            exited()

        def wait_in_thread() -> None:
            self._popen.wait()
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(exited)

        try:
            pidfd = os.pidfd_open(self.pid)
        except (AttributeError, OSError):
            threading.Thread(target=wait_in_thread, daemon=True).start()
        else:
            self._loop.add_reader(pidfd, pidfd_ready)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Output until the program exits, even if a job that it left behind goes on printing."""
        fd, size = self.output.fileno(), _READ_SIZE
        self._loop.add_reader(fd, self._wake.set)
        give_up_at = None
        owed = CHUNK  # at the exit, a pipeful may be waiting, however slowly we get to it
        while True:
            if give_up_at is None and self._exited.is_set():
                give_up_at = self._loop.time() + _LINGER
                self._loop.call_later(_LINGER + 0.001, self._wake.set)
            late = give_up_at is not None and self._loop.time() >= give_up_at
            try:
                chunk = os.read(fd, size)
            except BlockingIOError:
                if late:
                    break
                self._wake.clear()
                await self._wake.wait()
                continue
            if not chunk:
                self.output_open = False
                break
            yield chunk
            if len(chunk) == _READ_SIZE == size:
                size = _widen(fd)
            owed -= len(chunk) if give_up_at else 0
            if late and owed <= 0:
                break
            await asyncio.sleep(0)
        self._loop.remove_reader(fd)

    async def wait(self) -> int:
        """The exit code; as in a shell, 128 plus the signal's number if one ended it."""
        await self._exited.wait()
        code = self._popen.returncode
        return code if code >= 0 else 128 - code

    def stderr(self) -> bytes:
        """What it has written there, unless that was merged into the output."""
        return os.pread(self._errors.fileno(), CHUNK, 0) if self._errors else b""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self._loop.remove_reader(self.output.fileno())
        if not self._exited.is_set():
            kill_tree(self.pid)
        self.output.close()
        if self._errors:
            self._errors.close()
        with suppress(TimeoutError):  # a process that is not ours to kill, such as sudo
            async with asyncio.timeout(1):
                await self._exited.wait()


class Child:
    """A long-lived program with asyncio streams, such as a language server."""

    def __init__(self, process: asyncio.subprocess.Process, running: set[int]) -> None:
        assert process.stdin and process.stdout
        self.stdin, self.stdout, self.stderr = process.stdin, process.stdout, process.stderr
        self.pid = process.pid
        self.wait = process.wait
        self.last_words = b""
        self._process = process
        self._running = running
        running.add(self.pid)
        # Forgotten once it ends, since its id may then be given to a stranger.
        self._ended = asyncio.ensure_future(process.wait())
        self._ended.add_done_callback(lambda _: self._kill())

    @classmethod
    async def start(cls, launch: Launch, running: set[int], stderr: int | None) -> Self:
        process = await asyncio.create_subprocess_exec(
            *_checked(launch),
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if stderr is None else stderr,
            start_new_session=True,
            limit=256 << 20,  # the longest line that `readline` takes
        )
        return cls(process, running)

    @property
    def returncode(self) -> int | None:
        return self._process.returncode

    async def keep_last_words(self, size: int) -> None:
        """Read a piped stderr to its end, so that it never fills, and keep that many bytes."""
        while self.stderr and (chunk := await self.stderr.read(_READ_SIZE)):
            self.last_words = (self.last_words + chunk)[-size:]

    async def stop(self, grace: float = 0.5) -> None:
        """Close its input, send SIGTERM, and after `grace` seconds kill it with all that it started."""
        self.stdin.close()
        try:
            if grace and not await self._ends_within(min(grace, 0.1)):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGTERM)
                await self._ends_within(grace)
        finally:
            self._kill()
        await self._ends_within(1)

    def _kill(self) -> None:
        if self.pid in self._running:
            self._running.remove(self.pid)
            kill_tree(self.pid)

    async def _ends_within(self, seconds: float) -> bool:
        await asyncio.wait([self._ended], timeout=seconds)
        return self.returncode is not None


def kill_tree(leader: int) -> None:
    """Kill a process group, and the descendants that left it, as `timeout` and `setsid` do."""
    for pid in (-leader, *_family(leader)):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)


def _family(leader: int) -> list[int]:
    """The members of a session and their descendants. Empty where there is no /proc."""
    family: list[int] = []
    children: dict[int, list[int]] = {}
    with suppress(OSError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as file:
                parent, _group, session = map(int, file.read().rpartition(b")")[2].split()[1:4])
                (family if session == leader else children.setdefault(parent, [])).append(pid)
    for pid in family:
        family += children.pop(pid, ())
    return family


def _checked(launch: Launch) -> list[str]:
    if any("\0" in argument for argument in launch.argv):
        raise PithError("A command cannot contain a NUL character")
    if not os.path.isdir(launch.cwd):
        raise PithError(f"The working folder {launch.cwd} does not exist")
    return launch.argv


def _widen(fd: int) -> int:
    """A larger pipe lets a flood through in fewer wake-ups."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, CHUNK)
    return CHUNK // 4


def _scratch_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("stderr"), "r+b")
    import tempfile

    return tempfile.TemporaryFile()


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.write(data)
