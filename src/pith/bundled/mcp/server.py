"""One configured server: started when first needed, and again after it fails."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeVar

from pith.api import Agent, PithError, ToolError
from pith.bundled.mcp.config import STATELESS, Definition
from pith.bundled.mcp.errors import Rejected, ServerError, SignInNeeded
from pith.bundled.mcp.listing import Listing, ListingCache
from pith.bundled.mcp.secrets import secrets_of

if TYPE_CHECKING:
    from pith.bundled.mcp.connection import Connection
    from pith.bundled.mcp.process import ServerProcess

T = TypeVar("T")
State = Literal["disabled", "idle", "connecting", "connected", "failed", "needs-auth"]

_RETRY_PAUSES = (0.25, 1.0)


class Server:
    """`on_change` is called when its listing has changed."""

    def __init__(self, agent: Agent, definition: Definition, on_change: Callable[[Server], None]) -> None:
        self.agent = agent
        self.definition = definition
        self.name, self.namespace = definition.name, definition.namespace
        self._on_change = on_change
        self._cache = ListingCache(agent.config.data_dir, definition)
        self.listing: Listing | None = self._cache.load()
        self.failure: PithError | None = None
        self._connection: Connection | None = None
        self._connecting: asyncio.Task[Connection] | None = None
        self._relisting: asyncio.Task[None] | None = None
        self._stale = False
        self._retired: set[Connection] = set()  # closed once their last request ends
        self._closing: set[asyncio.Task[None]] = set()
        self._warned_of_junk = False

    @property
    def state(self) -> State:
        if not self.definition.entry.enabled:
            return "disabled"
        if self._connection or self._connecting:
            return "connected" if self._connection else "connecting"
        if self.failure:
            return "needs-auth" if isinstance(self.failure, SignInNeeded) else "failed"
        return "idle"

    async def resolve(self, values: dict[str, str]) -> dict[str, str]:
        """Expand `$VAR` and `!command`. What a client gave for the session is taken as it stands."""
        from pith.api.providers import resolve_value

        if self.definition.scope == "session":
            return values
        try:
            resolved = {key: await resolve_value(value, os.environ, key) for key, value in values.items()}
        except PithError as error:
            raise ServerError(f"cannot start: {error}") from None
        secrets_of(self.agent).note(resolved)
        return resolved

    def start(self) -> asyncio.Task[Connection]:
        """Begin to connect, unless that is under way. A failure is left in `failure`."""
        if not self._connecting:
            self._connecting = asyncio.create_task(self._connect_with_retries())
            self._connecting.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._connecting

    async def load(self) -> None:
        await self.use(lambda connection: asyncio.sleep(0))

    async def use(self, work: Callable[[Connection], Awaitable[T]], *, repeatable: bool = False) -> T:
        """Do `work` on a live connection. Only `repeatable` work is ever sent a second time."""
        try:
            connection = await self._connect()
            try:
                return await self._perform(connection, work)
            except ServerError as error:
                if not (repeatable and error.transient):
                    raise
            await asyncio.sleep(_RETRY_PAUSES[0])
            return await self._perform(await self._connect(), work)
        except PithError as error:
            notes = getattr(error, "__notes__", [])
            raise ToolError("\n".join([f'MCP server "{self.name}" {error}', *notes])) from None

    async def disconnect(self) -> None:
        tasks = [task for task in (self._connecting, self._relisting) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._connecting = self._relisting = None
        if self._connection:
            self.drop(self._connection)
        while self._retired:
            self._close(self._retired.pop())
        await asyncio.gather(*self._closing)
        self.failure = None

    def drop(self, connection: Connection) -> None:
        """Send nothing more on this connection, and close it once no request is waiting on it."""
        if connection is self._connection:
            self._connection = None
            self._retired.add(connection)
        if connection in self._retired and not connection.requests:
            self._retired.remove(connection)
            self._close(connection)

    def relist(self, connection: Connection) -> None:
        self._stale = True
        if connection is self._connection and not self._relisting:
            self._relisting = asyncio.create_task(self._relist(connection))

    async def _perform(self, connection: Connection, work: Callable[[Connection], Awaitable[T]]) -> T:
        try:
            result = await work(connection)
        except ServerError as error:
            if error.fatal:
                self.failure = error
                self.drop(connection)
            raise
        finally:
            if connection in self._retired:
                self.drop(connection)
        if self._relisting:  # so that a tool which this call has added is there for the next
            await asyncio.wait([self._relisting])
        if connection.process and connection.process.junk and not self._warned_of_junk:
            self._warned_of_junk = True
            note = f'MCP server "{self.name}" printed something that is not MCP: {connection.process.junk}'
            self.agent.ui.notify(note, "warning")
        return result

    async def _connect(self) -> Connection:
        if self._connection:
            return self._connection
        if not self.definition.entry.enabled:
            raise ServerError("is disabled")
        task = self.start()
        await asyncio.wait([task])  # it goes on for other callers if this one is cancelled
        if task.cancelled():
            raise ServerError("had not finished starting when it was stopped")
        return task.result()

    async def _connect_with_retries(self) -> Connection:
        stateless, pauses = self.definition.entry.protocol == STATELESS, list(_RETRY_PAUSES)
        try:
            await asyncio.gather(*map(asyncio.shield, self._closing))  # it may hold a port or a lock
            while True:
                try:
                    self._connection, self.failure = await self._open(stateless), None
                    return self._connection
                except ServerError as error:
                    if isinstance(error, Rejected) and not stateless:
                        stateless = True
                    elif error.transient and pauses:
                        await asyncio.sleep(pauses.pop(0))
                    else:
                        raise
        except PithError as error:
            self.failure = error
            raise
        finally:
            self._connecting = None

    async def _open(self, stateless: bool) -> Connection:
        from pith.bundled.mcp.process import start_process
        from pith.bundled.mcp.sdk import import_sdk

        entry = self.definition.entry
        values = await self.resolve(entry.headers if entry.url else entry.env)
        for name, value in values.items() if entry.url else ():
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise ServerError(
                    f"cannot start: its {name} header holds a character that HTTP does not allow"
                )
        process = None if entry.url else await start_process(entry, self.agent.config.cwd, values)
        started: Connection | ServerProcess | None = process
        try:
            await import_sdk(http=not process)
            from pith.bundled.mcp.connection import Connection

            started = connection = Connection(self, process, values)
            await connection.open(stateless=stateless)
            await self._refresh_listing(connection)
            return connection
        except BaseException:
            if started:
                self._close(started)
            raise

    async def _relist(self, connection: Connection) -> None:
        try:
            with suppress(ServerError):  # the next call will meet the same failure, and report it
                await self._refresh_listing(connection)
        finally:
            self._relisting = None

    async def _refresh_listing(self, connection: Connection) -> None:
        for _ in range(3):  # again if it changed meanwhile, but a server cannot keep us here
            self._stale = False
            listing = await connection.listing()
            if not self._stale:
                break
        if listing != self.listing:
            self.listing = listing
            self._cache.save(listing)
            self._on_change(self)

    def _close(self, started: Connection | ServerProcess) -> None:
        task = asyncio.create_task(started.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
