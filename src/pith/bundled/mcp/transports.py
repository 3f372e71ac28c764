"""The SDK's message streams, over a local process or over HTTP."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectSendStream
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from pith.api import ANY, VERSION, decode, encode
from pith.bundled.mcp.process import ServerProcess

_MAX_EVENT_BYTES = 256 << 20
_CONNECT_SECONDS = 30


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


class Refused(httpx2.RequestError):
    """An HTTP error status. As a `RequestError`, it fails the one request that met it."""

    def __init__(self, response: httpx2.Response, detail: str) -> None:
        super().__init__(f"HTTP {response.status_code} {response.reason_phrase} {detail}".strip())
        self.transient = response.status_code in (408, 429) or response.status_code >= 500


@asynccontextmanager
async def over_http(url: str, headers: dict[str, str], auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    async def check(response: httpx2.Response) -> None:
        """The SDK drops the status, which tells a lost session and a passing outage from other errors."""
        request, status = response.request, response.status_code
        if request.method != "POST" or status < 400 or (auth and "www-authenticate" in response.headers):
            return
        if auth and status == 401:
            return
        is_json = response.headers.get("content-type", "").startswith("application/json")
        body = (await response.aread()).decode(errors="replace") if is_json else ""
        if status not in (400, 404) or '"jsonrpc"' not in body or MCP_SESSION_ID in request.headers:
            raise Refused(response, body[:300])

    async with (
        httpx2.AsyncClient(
            headers={"User-Agent": f"pith/{VERSION}"} | headers,
            auth=auth,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            event_hooks={"response": [check]},
        ) as client,
        streamable_http_client(
            url, http_client=client, max_sse_event_size=_MAX_EVENT_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams
