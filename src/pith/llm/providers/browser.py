"""The user's side of a sign-in: the browser, and the loopback address that it is sent back to."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from pith.types.errors import Cancelled, PithError

_REQUEST_SECONDS = 10
_BAD_REQUEST = (OSError, EOFError, ValueError, IndexError, asyncio.LimitOverrunError)


def open_browser(url: str) -> None:
    """Try to show a web address. Without TERM, Python offers no browser that would take over the terminal."""
    if not url.startswith(("https://", "http://")):
        return
    env = {name: value for name, value in os.environ.items() if name != "TERM"}
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-I", "-m", "webbrowser", url]
    with suppress(OSError):
        child = subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=quiet, env=env, start_new_session=True
        )
        threading.Thread(target=child.wait, daemon=True).start()


class RedirectListener:
    """Listens while it is open as `async with`. Port 0 takes a free one.

    Requests for another path, or whose query `accept` refuses, get an error and leave it waiting.
    """

    def __init__(
        self,
        path: str,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        accept: Callable[[dict[str, str]], bool] = lambda query: True,
    ) -> None:
        self.path, self.host, self.port = path, host, port
        self._accept = accept
        self._arrived: asyncio.Queue[str] = asyncio.Queue()

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}{self.path}"

    async def __aenter__(self) -> Self:
        try:
            self._server = await asyncio.start_server(self._answer, self.host, self.port)
        except OSError as error:
            raise PithError(f"Cannot listen at {self.url} for the sign-in: {error.strerror}") from None
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    async def wait(self, *pasted: Awaitable[str | None]) -> str:
        """The address that the browser came back to, unless the user pastes it first, or gives up."""
        racers = [asyncio.ensure_future(racer) for racer in (self._arrived.get(), *pasted)]
        try:
            done, _ = await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for racer in racers:
                racer.cancel()
            await asyncio.wait(racers)
        address = (next(racer for racer in racers if racer in done).result() or "").strip().strip("\"'<>")
        if not address:
            raise Cancelled
        return address

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(
            *_BAD_REQUEST, asyncio.CancelledError
        ):  # Browsers keep spare connections until we exit.
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _REQUEST_SECONDS)
            target = urlsplit(head.decode("latin-1").split(" ")[1])
            query = dict(parse_qsl(target.query))
            if target.path == self.path and query.keys() & {"code", "error"} and self._accept(query):
                status, text = "200 OK", "You can close this page and return to pith."
                self._arrived.put_nowait(f"{self.url}?{target.query}")
            else:
                status, text = "400 Bad Request", "This is not the sign-in that pith is waiting for."
            head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n".encode()
            writer.write(head + text.encode())
        writer.close()
