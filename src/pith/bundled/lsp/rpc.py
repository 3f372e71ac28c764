"""JSON-RPC over a child's pipes, framed by Content-Length headers."""

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any

from pith.api import ANY, PithError, decode, encode
from pith.api.workspace import Child

ANSWERED = "$/answered"  # tells `handle` where an answer stands among the server's other messages
_METHOD_NOT_FOUND = -32601
_ASK_AGAIN = (-32801, -32802)  # the content changed meanwhile; the server cancelled
_LAST_WORDS = 400


class Connection:
    """`handle(method, params)` gets what the server sends, and raises LookupError for an unknown request."""

    def __init__(self, name: str, child: Child, handle: Callable[[str, Any], object]) -> None:
        self._name, self._child, self._handle = name, child, handle
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._listener = asyncio.create_task(self._listen())
        self.ended = ""  # why

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: object) -> Any:
        id = next(self._ids)
        answer = self._waiting[id] = asyncio.get_running_loop().create_future()
        self._send(id=id, method=method, params=params)
        try:
            await asyncio.wait([answer, self._listener], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if self._waiting.pop(id, None):
                self.notify("$/cancelRequest", {"id": id})
        if not answer.done():
            raise PithError(self.ended)
        if not (error := answer.result().get("error")):
            return answer.result().get("result")
        if not isinstance(error, dict):
            raise PithError(f"{self._name}: {error}")
        if error.get("code") not in _ASK_AGAIN:
            raise PithError(f"{self._name}: {error.get('message')}")
        await asyncio.sleep(0.1)
        return await self.request(method, params)

    async def close(self, why: str) -> None:
        self.ended = self.ended or why
        await self._child.stop(grace=0.2)
        self._listener.cancel()

    def _send(self, **message: object) -> None:
        if not (self.ended or self._child.stdin.is_closing()):
            body = encode({"jsonrpc": "2.0", **message})
            self._child.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _listen(self) -> None:
        complaints = asyncio.create_task(self._child.keep_last_words(_LAST_WORDS))
        try:
            while True:
                headers = (await self._child.stdout.readuntil(b"\r\n\r\n")).lower()
                length = int(headers.partition(b"content-length:")[2].partition(b"\r")[0])
                self._receive(decode(await self._child.stdout.readexactly(length), ANY))
        except asyncio.IncompleteReadError as error:
            await asyncio.wait([complaints], timeout=0.5)
            last = self._child.last_words or error.partial[-_LAST_WORDS:]
            said = " ".join(last.decode(errors="replace").split())
            self.ended = self.ended or f"{self._name} exited: {said}".removesuffix(": ")
        except Exception as error:
            self.ended = f"{self._name} sent something that is not LSP ({error})"
        finally:
            complaints.cancel()
            self._handle("$/ended", None)

    def _receive(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            if answer := self._waiting.pop(message.get("id", 0), None):
                self._handle(ANSWERED, None)
                answer.set_result(message)
            return
        try:
            outcome = {"result": self._handle(message["method"], message.get("params"))}
        except LookupError:
            outcome = {"error": {"code": _METHOD_NOT_FOUND, "message": "Not supported"}}
        if "id" in message:
            self._send(id=message["id"], **outcome)
