"""The steps of a script, and the chat-completions chunks that each stands for."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Union

from msgspec import Struct


class Call(Struct, frozen=True):
    name: str
    arguments: dict[str, Any] | str  # a string is sent as it is, valid JSON or not


def call(name: str, /, **arguments: Any) -> Call:
    return Call(name, arguments)


class Reply(Struct, frozen=True):
    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    finish: str | None = None  # default: "tool_calls" if there are calls, else "stop"
    usage: dict[str, Any] | None = None  # default: a token for every four bytes
    chunk: int | None = None  # characters to a delta; default: all at once
    delay: float = 0  # seconds between deltas
    cut: bool = False  # the connection drops before the reply is finished
    hang: bool = False  # the reply is never finished


class Failure(Struct, frozen=True):
    status: int
    body: str | dict[str, Any] = "Scripted failure"  # a string becomes an error's message
    headers: dict[str, str] = {}


class Request:
    """What the model was sent. `received` and `answered` are `time.monotonic()` readings."""

    def __init__(self, raw: bytes, headers: dict[str, str], received: float) -> None:
        self.raw = raw
        self.headers = headers
        self.received = received
        self.answered: float | None = None

    @cached_property
    def body(self) -> dict[str, Any]:
        body: dict[str, Any] = json.loads(self.raw)
        return body

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    def texts(self, role: str) -> list[str]:
        """The text of each message with this role: "system", "user", "assistant" or "tool"."""
        contents = [message.get("content") or "" for message in self.messages if message["role"] == role]
        return [c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents]


Step = Union[str, Call, Sequence[Call], Reply, Failure, Callable[[Request], "Step"]]  # noqa: UP007


def as_reply(step: Step, request: Request) -> Reply | Failure:
    while callable(step):
        step = step(request)
    if isinstance(step, Reply | Failure):
        return step
    if isinstance(step, str):
        return Reply(step)
    return Reply(calls=[step] if isinstance(step, Call) else step)


def chunks(reply: Reply, request: Request, serial: str) -> Iterator[dict[str, Any]]:
    def pieces(text: str) -> Iterator[str]:
        size = reply.chunk or len(text) or 1
        return (text[start : start + size] for start in range(0, len(text), size))

    def chunk(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
        return {"id": f"reply_{serial}", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    size = len(reply.thinking) + len(reply.text)
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(reply.thinking))
    yield from (chunk({"content": piece}) for piece in pieces(reply.text))
    for index, (name, given) in enumerate((each.name, each.arguments) for each in reply.calls):
        arguments = given if isinstance(given, str) else json.dumps(given)
        size += len(arguments)
        opening: dict[str, Any] = {
            "id": f"call_{serial}_{index}",
            "type": "function",
            "function": {"name": name, "arguments": ""},
        }
        for part in (opening, *({"function": {"arguments": piece}} for piece in pieces(arguments))):
            yield chunk({"tool_calls": [{"index": index, **part}]})
    if not (reply.cut or reply.hang):
        usage = reply.usage or {"prompt_tokens": len(request.raw) // 4, "completion_tokens": size // 4 + 1}
        yield chunk({}, reply.finish or ("tool_calls" if reply.calls else "stop")) | {"usage": usage}
