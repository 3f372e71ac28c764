"""The one piece of work that an agent has in hand: a run, or something that must not overlap one."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from pith.agent.loop import Loop
from pith.types.errors import Cancelled, PithError, explain
from pith.types.events import AgentSettled
from pith.types.messages import AssistantMessage, Message

if TYPE_CHECKING:
    from pith.agent.agent import Agent

T = TypeVar("T")


class Outcome(Struct, frozen=True):
    """How a run ended, and the model's last reply in it."""

    reply: AssistantMessage | None = None
    aborted: bool = False
    error: BaseException | None = None

    @property
    def text(self) -> str:
        return self.reply.text if self.reply else ""


class Runner:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._task: asyncio.Task[Any] | None = None
        self._idle = asyncio.Event()
        self._idle.set()
        self.loop: Loop | None = None
        self.outcome = Outcome()

    @property
    def busy(self) -> bool:
        return self._task is not None

    def start(self, messages: Sequence[Message] = ()) -> None:
        """Start a run on these messages, or on the queued ones."""
        loop = self.loop = Loop(self._agent)
        self._take(loop.run(messages), lambda task: self._settle(task, loop))

    async def exclusive(self, work: Coroutine[Any, Any, T]) -> T:
        if self._task is asyncio.current_task():
            return await work
        try:
            if self.loop and asyncio.current_task() in self.loop.calls:
                raise PithError("A tool cannot end the run that called it: do this on AgentSettled")
            self._agent.hooks.detach_observer()
            while self.busy:
                await self.abort()
        except BaseException:
            work.close()
            raise
        task = self._take(work, self._end_exclusive)
        try:
            return await task
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if caller and caller.cancelling():
                raise
            raise Cancelled from None

    async def abort(self) -> None:
        task = self._task
        if task is None:
            return
        if task is asyncio.current_task():
            raise PithError("A run cannot wait for its own end: raise an error to stop it")
        if inspect.getcoroutinestate(task.get_coro()) == inspect.CORO_CREATED:  # type: ignore[arg-type]
            await asyncio.sleep(0)  # Cancelled before its first step, a run would lose its prompt.
        # A second cancellation would cut short the first one's clean-up.
        if not task.cancelling():
            task.cancel()
        await asyncio.wait([task])

    async def wait(self) -> Outcome:
        while self.busy:
            await self._idle.wait()
        return self.outcome

    def _take(self, work: Coroutine[Any, Any, T], done: Callable[[asyncio.Task[T]], None]) -> asyncio.Task[T]:
        task = self._task = asyncio.create_task(work)
        self._idle.clear()
        task.add_done_callback(done)
        return task

    def _settle(self, task: asyncio.Task[None], loop: Loop) -> None:
        error = None if task.cancelled() else task.exception()
        self.loop, self.outcome = None, Outcome(loop.reply, task.cancelled(), error)
        self._release(go_on=not (error or _aborted(task)))
        if not self.busy:
            self._agent.hooks.emit(AgentSettled(task.cancelled(), explain(error) if error else None))

    def _end_exclusive(self, task: asyncio.Task[Any]) -> None:
        if _aborted(task):
            self.outcome = Outcome(aborted=True)
        self._release(go_on=not _aborted(task))

    def _release(self, *, go_on: bool) -> None:
        self._task = None
        if go_on and self._agent.queues:
            self.start()
        else:
            self._idle.set()


def _aborted(task: asyncio.Task[Any]) -> bool:
    return task.cancelled() or task.cancelling() > 0
