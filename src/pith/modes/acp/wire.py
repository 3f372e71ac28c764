"""The SDK's transport, on our own standard streams."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec
from acp import RequestError

from pith.api import ANY, decode
from pith.modes.records import Line, RecordWriter, read_lines

Json = dict[str, Any]


class Wire:
    """Updates are written without waiting, so they keep the order of the events that they report."""

    def __init__(self) -> None:
        self._records = RecordWriter()
        self._arrived: asyncio.Queue[Line] = asyncio.Queue()
        self._reader = asyncio.create_task(read_lines(lambda lines: [*map(self._arrived.put_nowait, lines)]))
        self._reader.add_done_callback(lambda _: self._arrived.put_nowait(b""))
        # By session id. A client drops the updates of a session until it has been told that id.
        self.once_known: dict[str, Callable[[], None]] = {}

    def update(self, session_id: str, kind: str, fields: Json) -> None:
        params = {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}
        self._records.write({"jsonrpc": "2.0", "method": "session/update", "params": params})

    async def send(self, message: Json) -> None:
        self._records.write(message)
        if begin := self.once_known.pop((message.get("result") or {}).get("sessionId", ""), None):
            begin()

    async def receive(self) -> Json | None:
        while (line := await self._arrived.get()) != b"":
            try:
                message = decode(line or b"", ANY)
                if isinstance(message, dict):
                    return message
                error = RequestError.invalid_request()
            except (msgspec.DecodeError, ValueError, RecursionError) as cause:
                error = RequestError.parse_error({"details": str(cause) if line else "The line is too long"})
            await self.send({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})
        return None

    async def close(self) -> None:
        self._reader.cancel()
        self._records.flush()
