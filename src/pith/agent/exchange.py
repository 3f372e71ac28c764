"""One request to the model, through the hooks, with whatever arrived kept however it ends."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pith.agent.operations import ModelRequest
from pith.types.errors import PithError, explain
from pith.types.events import MessageStart, MessageUpdate
from pith.types.messages import AssistantMessage

if TYPE_CHECKING:
    from pith.agent.agent import Agent
    from pith.llm import Reply


class Exchange:
    """Wrappers may try a request several times. Each attempt that is shown is also ended and stored.

    `record(message, started)` stores a message; without it the exchange is silent.
    """

    def __init__(self, agent: Agent, record: Callable[[AssistantMessage, bool], None] | None = None) -> None:
        self._agent = agent
        self._record = record
        self._open: Reply | None = None
        self.last: AssistantMessage | None = None

    async def run(self, request: ModelRequest) -> AssistantMessage:
        try:
            message = await self._agent.hooks.run(request, self._attempt)
            if not isinstance(message, AssistantMessage):
                raise PithError(f"An extension that wraps ModelRequest returned {message!r}, not a message")
        except BaseException as error:
            self._abandon(error)
            raise
        self._finish(message)
        return message

    async def _attempt(self, request: ModelRequest) -> AssistantMessage:
        self._abandon(PithError("The reply was discarded and requested again"))
        emit = self._agent.hooks.emit
        reply = self._open = self._agent.client.stream(request.model, request.messages, request.options)
        if self._record:
            emit(MessageStart(reply.message()))
        try:
            async with reply:
                async for event in reply:
                    if self._record:
                        emit(MessageUpdate(reply.usage, event))
        except BaseException as error:
            self._abandon(error)
            raise
        return reply.message()

    def _abandon(self, error: BaseException) -> None:
        if self._open is None:
            return
        partial = self._open.message()
        if isinstance(error, asyncio.CancelledError):
            self._finish(replace(partial, stop_reason="aborted", error_message="Aborted"))
        else:
            self._finish(replace(partial, stop_reason="error", error_message=explain(error)))

    def _finish(self, message: AssistantMessage) -> None:
        started, self._open, self.last = self._open is not None, None, message
        self._agent.charge(message.usage)
        if self._record:
            self._record(message, started)
