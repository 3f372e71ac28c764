"""The SDK's transport, on our own standard streams."""

from collections.abc import Callable
from typing import Any

import msgspec
from acp import RequestError

from pith.api import ANY, decode
from pith.modes.records import RecordWriter, read_lines

Json = dict[str, Any]


class Wire:
    """Updates are written without waiting, so they keep the order of the events that they report."""

    def __init__(self) -> None:
        self._records = RecordWriter()
        self._lines = read_lines()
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
        async for line in self._lines:
            if line is not None and not line.strip():
                continue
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
        self._records.flush()
