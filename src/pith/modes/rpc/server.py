"""Reading commands, running them in order, and writing their responses."""

import asyncio
import inspect
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import msgspec

from pith.agent.launch import Launch
from pith.agent.signature import Signature
from pith.api import ANY, PithError, decode, explain
from pith.modes.records import MAX_LINE_BYTES, Line, RecordWriter, read_lines
from pith.modes.rpc.commands import NO_DATA, Commands
from pith.modes.rpc.ui import RpcUI

# A command waits this long for the one before it, so a slow one cannot hold up `abort`.
_ORDER_SECONDS = 0.25
_SLOW = ("bash", "compact")
_HANDLERS = {name: method for name, method in vars(Commands).items() if not name.startswith("_")}

Request = dict[str, Any]


async def run(launch: Launch) -> int:
    await Server().run(launch)
    return 0


class Server:
    def __init__(self) -> None:
        self._records = RecordWriter()
        self._ui = RpcUI(self._records.write)
        self._requests: asyncio.Queue[Request | None] = asyncio.Queue()
        self._tasks: set[asyncio.Task[None]] = set()
        self._idle = False  # the agent is open, and no command is waiting for another

    async def run(self, launch: Launch) -> None:
        # Reading starts first, since an extension may ask something while it loads.
        self._tasks.add(asyncio.create_task(self._read()))
        try:
            async with await launch.open(self._ui) as agent:
                agent.hooks.listen(self._records.write_event)
                self._commands = Commands(agent)
                try:
                    await self._serve()
                    await agent.wait()
                finally:
                    for task in self._tasks:
                        task.cancel()
                    await asyncio.wait(self._tasks)
        finally:
            self._records.flush()

    async def _read(self) -> None:
        try:
            await read_lines(self._take)
        finally:
            self._ui.hang_up()
            self._requests.put_nowait(None)

    def _take(self, lines: list[Line]) -> None:
        for line in lines:
            try:
                request = _parse(line)
            except (msgspec.DecodeError, ValueError, RecursionError) as error:
                self._fail({"type": "parse"}, PithError(f"Failed to parse command: {error}"))
                continue
            if request["type"] == "extension_ui_response":
                self._ui.answer(request)
            elif self._idle and not _waits(request):
                self._answer(request)  # Clients poll, and each step of the loop would add to a round trip.
            else:
                self._idle = False
                self._requests.put_nowait(request)
        self._records.flush()

    async def _serve(self) -> None:
        while True:
            self._idle = self._requests.empty()
            request = await self._requests.get()
            if request is None:
                break
            if _waits(request):
                self._tasks.add(task := asyncio.create_task(self._answer_when_done(request)))
                task.add_done_callback(self._tasks.discard)
                await asyncio.wait([task], timeout=0 if request["type"] in _SLOW else _ORDER_SECONDS)
            else:
                self._answer(request)
        await asyncio.wait(self._tasks)

    def _answer(self, request: Request) -> None:
        try:
            self._succeed(request, self._call(request))
        except Exception as error:
            self._fail(request, error)

    async def _answer_when_done(self, request: Request) -> None:
        try:
            self._succeed(request, await self._call(request))
        except Exception as error:
            self._fail(request, error)

    def _call(self, request: Request) -> Any:
        name = request["type"]
        if name not in _HANDLERS:
            raise PithError(f"Unknown command: {name}" if name else 'A command needs a string "type"')
        handler = getattr(self._commands, name)
        return handler(**_arguments(handler, request))

    def _succeed(self, request: Request, data: Any) -> None:
        fields = {} if data is None else {"data": None if data is NO_DATA else data}
        self._respond(request, success=True, **fields)

    def _fail(self, request: Request, error: Exception) -> None:
        self._respond(request, success=False, error=explain(error))

    def _respond(self, request: Request, **fields: Any) -> None:
        echo = {"id": request["id"]} if "id" in request else {}
        self._records.write({**echo, "type": "response", "command": request["type"], **fields})


def _waits(request: Request) -> bool:
    return inspect.iscoroutinefunction(_HANDLERS.get(request["type"]))


def _parse(line: Line) -> Request:
    if line is None:
        raise ValueError(f"the line is longer than {MAX_LINE_BYTES >> 20} MB")
    request = decode(line.removeprefix(b"\xef\xbb\xbf"), ANY)
    if not isinstance(request, dict):
        raise ValueError("a command is a JSON object")
    return request if isinstance(request.get("type"), str) else request | {"type": ""}


_signature = cache(Signature)


def _arguments(handler: Callable[..., Any], request: Request) -> dict[str, Any]:
    try:
        return _signature(handler).convert({_snake_case(key): value for key, value in request.items()})
    except ValueError as error:
        problem = re.sub(r"^`\w+", lambda field: _camel_case(field[0]), str(error))
        raise PithError(f"Invalid {request['type']} command: {problem}") from None


@lru_cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda start: start[1].upper(), name)
