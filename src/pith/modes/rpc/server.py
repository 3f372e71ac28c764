"""Reading commands, running them in order, and writing their responses."""

import asyncio
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

from pith.agent.launch import Launch
from pith.agent.signature import Signature
from pith.api import ANY, PithError, decode, explain
from pith.modes.records import MAX_LINE_BYTES, RecordWriter, read_lines
from pith.modes.rpc.commands import NO_DATA, Commands
from pith.modes.rpc.ui import RpcUI

# A command waits this long for the one before it, so a slow one cannot hold up `abort`.
_ORDER_SECONDS = 0.25
_SLOW = ("bash", "compact")

Request = dict[str, Any]


async def run(launch: Launch) -> int:
    records = RecordWriter()
    ui = RpcUI(records.write)
    requests: asyncio.Queue[Request | None] = asyncio.Queue()
    # Reading starts first, since an extension may ask something while it loads.
    tasks = {reader := asyncio.create_task(_read(records, ui, requests))}
    reader.add_done_callback(lambda _: requests.put_nowait(None))
    try:
        async with await launch.open(ui) as agent:
            agent.hooks.listen(records.write_event)
            commands = Commands(agent)
            try:
                while (request := await requests.get()) is not None:
                    tasks.add(task := asyncio.create_task(_respond(records, commands, request)))
                    task.add_done_callback(tasks.discard)
                    await asyncio.wait([task], timeout=0 if request["type"] in _SLOW else _ORDER_SECONDS)
                await asyncio.wait(tasks)
                await agent.wait()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
    finally:
        records.flush()
    return 0


async def _read(records: RecordWriter, ui: RpcUI, requests: asyncio.Queue[Request | None]) -> None:
    async for line in read_lines():
        if line is not None and not line.strip():
            continue
        try:
            request = _parse(line)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            problem = f"Failed to parse command: {error}"
            records.write({"type": "response", "command": "parse", "success": False, "error": problem})
            continue
        if request["type"] == "extension_ui_response":
            ui.answer(request)
        else:
            requests.put_nowait(request)
    ui.hang_up()


def _parse(line: bytes | None) -> Request:
    if line is None:
        raise ValueError(f"the line is longer than {MAX_LINE_BYTES >> 20} MB")
    request = decode(line.removeprefix(b"\xef\xbb\xbf"), ANY)
    if not isinstance(request, dict):
        raise ValueError("a command is a JSON object")
    return request if isinstance(request.get("type"), str) else request | {"type": ""}


async def _respond(records: RecordWriter, commands: Commands, request: Request) -> None:
    name = request["type"]
    response = {"id": request["id"]} if "id" in request else {}
    response |= {"type": "response", "command": name, "success": True}
    try:
        if name.startswith("_") or name not in vars(Commands):
            raise PithError(f"Unknown command: {name}" if name else 'A command needs a string "type"')
        handler = getattr(commands, name)
        data = await handler(**_arguments(handler, request))
        if data is not None:
            response["data"] = None if data is NO_DATA else data
        records.write(response)
    except Exception as error:
        response.pop("data", None)
        records.write(response | {"success": False, "error": explain(error)})


_signature = cache(Signature)


def _arguments(handler: Callable[..., Any], request: Request) -> dict[str, Any]:
    try:
        return _signature(handler).convert({_snake_case(key): value for key, value in request.items()})
    except ValueError as error:
        problem = re.sub(r"^`\w+", lambda field: _camel_case(field[0]), str(error))
        raise PithError(f"Invalid {request['type']} command: {problem}") from None


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda start: start[1].upper(), name)
