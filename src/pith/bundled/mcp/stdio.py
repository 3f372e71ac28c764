"""The SDK's message streams, over a local process."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio.abc import ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from pith.api import ANY, decode, encode
from pith.bundled.mcp.process import ServerProcess


class _Stdin(ObjectSendStream[SessionMessage]):
    def __init__(self, process: ServerProcess) -> None:
        self._process = process

    async def send(self, item: SessionMessage) -> None:
        self._process.write(encode(item.message.model_dump(by_alias=True, exclude_unset=True)) + b"\n")

    async def aclose(self) -> None:
        """The pipe is closed with the process."""


@asynccontextmanager
async def over_stdio(process: ServerProcess, on_close: Callable[[], None]) -> AsyncIterator[Any]:
    """In place of the SDK's own, which leaves a server's children running and hides why it ended."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()

    async def read() -> None:
        async for line in process.lines():
            try:
                message = jsonrpc_message_adapter.validate_python(decode(line, ANY), by_name=False)
            except (ValueError, RecursionError):
                process.judge(line, valid=False)
            else:
                process.judge(line, valid=True)
                await deliver.send(SessionMessage(message))

    async def pump() -> None:
        with deliver, anyio.CancelScope() as reading:
            group.start_soon(watch, reading)
            await read()
        on_close()

    async def watch(reading: anyio.CancelScope) -> None:
        await process.exited()
        reading.deadline = anyio.current_time() + 0.2  # for its last words

    with incoming:
        async with anyio.create_task_group() as group:
            group.start_soon(pump)
            yield incoming, _Stdin(process)
            group.cancel_scope.cancel()
