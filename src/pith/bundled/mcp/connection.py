"""One live session with a server, on the official SDK. Importing this takes most of a second."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from mcp import Client, ConnectionClosedError, MCPError, types
from pydantic import BaseModel, ValidationError

from pith.api import VERSION, explain
from pith.api.results import fit_text
from pith.bundled.mcp.config import STATELESS, Json
from pith.bundled.mcp.errors import Rejected, ServerError
from pith.bundled.mcp.listing import Listing, mended
from pith.bundled.mcp.log import append_log
from pith.bundled.mcp.process import ServerProcess
from pith.bundled.mcp.stdio import over_stdio

if TYPE_CHECKING:
    from pith.bundled.mcp.server import Server

Progress = Callable[[float, float | None, str | None], None]

_MAX_PAGES = 1000
_CLOSE_SECONDS = 1.0
_ERROR_CHARS = 4000
_LIST_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)

# Without a handler, the SDK's tracebacks would go to the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    """Every failure leaves it as a `ServerError`."""

    _client: Client

    def __init__(self, server: "Server", process: ServerProcess | None, headers: dict[str, str]) -> None:
        self._server = server
        self._entry = server.definition.entry
        self._headers = headers
        self._closing = asyncio.Event()
        self._holder: asyncio.Task[None] | None = None
        self.process = process
        self.requests = 0  # in flight

    async def open(self, *, stateless: bool) -> None:
        ready = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(ready, stateless))
        await self._guarded(lambda _: ready)
        if self._entry.protocol == STATELESS != self._client.protocol_version:
            raise ServerError(f"does not speak the protocol {STATELESS}")

    async def close(self) -> None:
        self._closing.set()
        try:
            if self._holder:
                await asyncio.wait([self._holder], timeout=_CLOSE_SECONDS if hasattr(self, "_client") else 0)
                self._holder.cancel()
        finally:
            if self.process:
                await self.process.close()

    async def call_tool(self, name: str, arguments: Json, on_progress: Progress) -> Json:
        def send(deadline: asyncio.Timeout) -> Awaitable[BaseModel]:
            async def progress(progress: float, total: float | None, message: str | None) -> None:
                with suppress(RuntimeError):  # the call has ended
                    deadline.reschedule(asyncio.get_running_loop().time() + self._entry.timeout)
                    on_progress(progress, total, message)

            return self._client.call_tool(name, arguments, progress_callback=progress)

        return await self._ask(send)

    async def page(self, kind: str, cursor: str | None) -> Json:
        """`kind` is the key of the answer's list."""
        method = {
            "tools": self._client.list_tools,
            "prompts": self._client.list_prompts,
            "resources": self._client.list_resources,
            "resourceTemplates": self._client.list_resource_templates,
        }[kind]
        return await self._ask(lambda _: method(cursor=cursor))

    async def all_pages(self, kind: str) -> Json:
        page, items = Json(), []
        for _ in range(_MAX_PAGES):
            page = await self.page(kind, page.get("nextCursor"))
            items += page[kind]
            if not page.get("nextCursor"):
                return {kind: items}
        raise ServerError(f"has more than {_MAX_PAGES} pages of {kind}")

    async def listing(self) -> Listing:
        offers = self._client.server_capabilities
        found: Json = {"instructions": self._client.instructions or "", "resources": bool(offers.resources)}
        if offers.tools:
            found |= await self.all_pages("tools")
        if offers.prompts:
            with suppress(Rejected):  # its tools are of use all the same
                found |= await self.all_pages("prompts")
        return msgspec.convert(found, Listing)

    async def read_resource(self, uri: str) -> Json:
        return await self._ask(lambda _: self._client.read_resource(uri))

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> Json:
        return await self._ask(lambda _: self._client.get_prompt(name, arguments))

    async def _hold(self, ready: asyncio.Future[None], stateless: bool) -> None:
        """The SDK's contexts must be entered and left by one task."""
        if self.process:
            transport = over_stdio(self.process, lambda: self._server.drop(self))
        else:
            from pith.bundled.mcp.http import over_http

            transport = over_http(self._server, self._headers)
        client = Client(
            transport,
            mode="auto" if stateless else "legacy",
            client_info=types.Implementation(name="pith", version=VERSION),
            list_roots_callback=self._list_roots,
            message_handler=self._on_message,
            middleware=[_mend_tools],
            validate_tool_results=False,
            cache=None,
        )
        try:
            async with client:
                self._client = client
                ready.set_result(None)
                following = asyncio.create_task(self._follow_changes())
                try:
                    await self._closing.wait()
                finally:
                    following.cancel()
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)
        finally:
            self._server.drop(self)

    async def _follow_changes(self) -> None:
        """A stateless server tells of changes only on a stream, which is opened again when it ends."""
        tools = self._client.server_capabilities.tools
        pause = 1
        while self._client.protocol_version == STATELESS and tools and tools.list_changed:
            with suppress(Exception):
                async with self._client.listen(tools_list_changed=True, prompts_list_changed=True) as changes:
                    if pause > 1:
                        self._server.relist(self)
                    async for _ in changes:
                        self._server.relist(self)
            await asyncio.sleep(pause)
            pause = min(pause * 2, 60)

    async def _list_roots(self, context: object) -> types.ListRootsResult:
        agent = self._server.agent
        folders = map(Path, [agent.config.cwd, *agent.extra_dirs])
        roots = [{"uri": folder.absolute().as_uri(), "name": folder.name} for folder in folders]
        return types.ListRootsResult.model_validate({"roots": roots})

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _LIST_CHANGES):
            self._server.relist(self)
        elif isinstance(message, types.LoggingMessageNotification):
            note, server = message.params, self._server
            append_log(server.agent.config.agent_dir, server.name, note.level, note.logger, note.data)

    async def _ask(self, request: Callable[[asyncio.Timeout], Awaitable[BaseModel]]) -> Json:
        result: BaseModel = await self._guarded(request)
        unwanted = {"meta", "result_type", "ttl_ms", "cache_scope"}
        return result.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude_none=True, exclude=unwanted
        )

    async def _guarded(self, work: Callable[[asyncio.Timeout], Awaitable[Any]]) -> Any:
        self.requests += 1
        try:
            async with asyncio.timeout(self._entry.timeout) as deadline:
                return await work(deadline)
        except Exception as error:
            raise await self._failure(error) from None
        finally:
            self.requests -= 1

    async def _failure(self, error: BaseException) -> ServerError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if not self.process:
            from pith.bundled.mcp.http import http_failure

            if failure := http_failure(self._server.definition, error):
                return failure
        evidence = self.process.evidence if self.process else str
        match error:
            case TimeoutError():
                return ServerError(f"gave no answer in {self._entry.timeout:g} s.{evidence()}")
            case ConnectionClosedError() if self.process:
                return ServerError(f"{await self.process.cause_of_loss()}.{evidence()}")
            case MCPError():
                message = fit_text(self._server.agent, error.message, _ERROR_CHARS)
                return Rejected(f"answered with the error {error.code}: {message}", fatal=False)
            case ValidationError():
                first = error.errors()[0]
                where = ".".join(map(str, first["loc"]))
                return ServerError(f"sent an invalid answer: {where}: {first['msg']}", fatal=False)
        return ServerError(f"failed: {explain(error)}{evidence()}")


async def _mend_tools(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    """For one tool that strays from the specification, the SDK would refuse the whole list."""
    result = await call_next(message)
    if message.method == "tools/list":
        result["tools"] = [mended(tool) for tool in result.get("tools", ())]
    return result
