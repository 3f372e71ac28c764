"""The two ways to extend an agent: observe an event, or wrap an operation."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from pith.types.errors import PithError, explain
from pith.types.events import Event, ExtensionError

if TYPE_CHECKING:
    from pith.agent.agent import Agent

Op = TypeVar("Op")
Result = TypeVar("Result")

FAULTS = (Exception, SystemExit)  # what an extension may raise without taking pith down


class Hook(Struct, frozen=True):
    """`subject` is an event or operation type. Among wrappers, a lower `order` is further out."""

    subject: type
    function: Callable[..., Any]
    order: int = 0


def blame(function: Callable[..., Any], error: BaseException) -> str:
    """Word an error with the line at which it left the file of `function`."""
    return blame_file(file_of(function), error)


def file_of(function: Callable[..., Any]) -> str:
    code = getattr(function, "__code__", None)
    return code.co_filename if code else repr(function)


def blame_file(path: str, error: BaseException) -> str:
    """Word an error with its last line in a file, or in a folder's files."""
    import traceback

    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(path)]
    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else path
    return f"{place}: {explain(error)}"


class Hooks:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._observers: list[Hook] = []
        self._wrappers: dict[type, list[Hook]] = {}
        self._listeners: list[Callable[[Event], None]] = []
        self._observers_by_type: dict[type, list[Hook]] = {}
        self._observing: set[asyncio.Task[None]] = set()

    def add(self, hook: Hook) -> None:
        if issubclass(hook.subject, Event):
            self._observers.append(hook)
            self._observers_by_type.clear()
        else:
            chain = [*self._wrappers.get(hook.subject, ()), hook]
            self._wrappers[hook.subject] = sorted(chain, key=lambda wrapper: wrapper.order)

    def clear(self) -> None:
        """Forget the extensions' hooks. Listeners stay."""
        self._observers.clear()
        self._observers_by_type.clear()
        self._wrappers.clear()

    def listen(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Give every event to an interface, until the returned function is called."""
        self._listeners = [*self._listeners, listener]

        def stop() -> None:
            self._listeners = [other for other in self._listeners if other is not listener]

        return stop

    def emit(self, event: Event) -> None:
        """Tell listeners and observers. Async observers go on in the background."""
        for listener in self._listeners:
            listener(event)
        kind = type(event)
        observers = self._observers_by_type.get(kind)
        if observers is None:
            observers = [hook for hook in self._observers if issubclass(kind, hook.subject)]
            self._observers_by_type[kind] = observers
        if observers:
            self.tell(observers, event)

    def tell(self, observers: Iterable[Hook], event: Event) -> None:
        for hook in observers:
            try:
                pending = hook.function(self._agent, event)
            except FAULTS as error:
                self._report(hook, event, error)
                continue
            if asyncio.iscoroutine(pending):
                task = asyncio.create_task(self._finish(hook, event, pending))
                self._observing.add(task)
                task.add_done_callback(self._observing.discard)

    async def announce(self, event: Event) -> None:
        """Emit, and wait for the async observers that this event started."""
        earlier = set(self._observing)
        self.emit(event)
        if started := self._observing - earlier:
            await asyncio.wait(started)

    def detach_observer(self) -> None:
        """`drain` must not wait for the calling observer, which is about to wait for a reload or a move."""
        self._observing -= {asyncio.current_task()}

    async def drain(self, seconds: float) -> None:
        """Let observers that are still running finish, and cancel those that take longer."""
        if running := self._observing - {asyncio.current_task()}:
            _, late = await asyncio.wait(running, timeout=seconds)
            for task in late:
                task.cancel()

    async def run(self, operation: Op, perform: Callable[[Op], Awaitable[Result]]) -> Result:
        """Perform an operation inside its wrappers. Any type can be an operation."""
        for hook in reversed(self._wrappers.get(type(operation), ())):
            perform = partial(self._wrap, hook, perform)
        return await perform(operation)

    async def _wrap(self, hook: Hook, proceed: Callable[[Any], Awaitable[Any]], operation: object) -> Any:
        try:
            return await hook.function(self._agent, operation, proceed)
        except (PithError, OSError):
            raise
        except FAULTS as error:
            raise PithError(blame(hook.function, error)) from error

    async def _finish(self, hook: Hook, event: Event, pending: Awaitable[object]) -> None:
        try:
            await pending
        except FAULTS as error:
            self._report(hook, event, error)

    def _report(self, hook: Hook, event: Event, error: BaseException) -> None:
        # Listeners only: an observer that fails on every event must not be told of its own failure.
        failure = ExtensionError(file_of(hook.function), type(event).__name__, blame(hook.function, error))
        for listener in self._listeners:
            listener(failure)
