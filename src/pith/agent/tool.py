"""What a tool is, and how a plain function becomes one."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from pith.agent.operations import Effect, ToolCall
from pith.agent.signature import Signature
from pith.types.errors import PithError
from pith.types.json import encode
from pith.types.messages import Image, Text, ToolResult, ToolSpec

if TYPE_CHECKING:
    from pith.agent.agent import Agent

Arguments = dict[str, Any]
Exposure = Literal["direct", "codemode", "deferred", "hidden"]


class Tool(msgspec.Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[Agent, ToolCall], Awaitable[ToolResult]]
    effect: Effect = "execute"
    default: bool = True  # on without being named in --tools or defaultTools
    concurrent: bool | None = None  # may run beside other calls; by default, if it only reads
    delegates: bool = False  # works only through other tools or child agents, which meet the guards
    exposure: Exposure = "direct"  # only "direct" tools are declared to the model from the start
    namespace: str | None = None  # the server that it comes from
    output_schema: dict[str, Any] | None = None  # of the result's structured_content
    prepare: Callable[[Arguments], Arguments] | None = None  # mends arguments before they are checked
    check: Callable[[Arguments], object] | None = None  # raises ValueError; default: the JSON Schema
    preview: Callable[[Agent, ToolCall], Awaitable[str]] | None = None  # the change, as a unified diff
    builtin: bool = False

    def __post_init__(self) -> None:
        plain = self.name.replace("_", "a").replace("-", "a")
        if not (plain.isascii() and plain.isalnum() and len(plain) <= 64):
            raise PithError(f"A tool's name is up to 64 letters, digits, `_` and `-`, not {self.name!r}")

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)

    def validate(self, arguments: Arguments) -> Arguments:
        """The arguments to call it with. Raises ValueError."""
        if self.prepare:
            arguments = self.prepare(arguments)
        if self.check:
            self.check(arguments)
        elif problem := _schema_problem(arguments, encode(self.parameters)):
            raise ValueError(problem)
        return arguments


@lru_cache(maxsize=256)
def _validator(schema_json: bytes) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    schema = msgspec.json.decode(schema_json)
    # An empty registry, because the default one fetches remote references.
    return validator_for(schema)(schema, registry=Registry())


def _schema_problem(arguments: Arguments, schema_json: bytes) -> str | None:
    from jsonschema.exceptions import best_match

    try:
        error = best_match(_validator(schema_json).iter_errors(arguments))
    except Exception:
        # A schema that Python cannot evaluate, such as a JavaScript pattern, is the tool's to check.
        return None
    return f"{error.json_path}: {error.message}" if error else None


def as_result(value: object) -> ToolResult:
    match value:
        case ToolResult():
            return value
        case Image():
            return ToolResult([value])
        case str():
            return ToolResult([Text(value)])
        case None:
            return ToolResult([Text("Done.")])
    data = msgspec.to_builtins(value, enc_hook=str)
    return ToolResult([Text(encode(data).decode())], structured_content=data)


def error_result(text: str) -> ToolResult:
    return ToolResult([Text(text)], is_error=True)


def function_tool(function: Callable[..., Any], **fields: Any) -> Tool:
    """A tool named, described and typed by a function. `fields` are those of `Tool`."""
    signature = Signature(function)
    # A blocking function gets a thread, unless it touches the agent, which is not thread-safe.
    threaded = not (inspect.iscoroutinefunction(function) or signature.supplied)

    async def run(agent: Agent, call: ToolCall) -> ToolResult:
        arguments = signature.convert(call.arguments)
        arguments.update((name, agent if name == "agent" else call) for name in signature.supplied)
        value = await asyncio.to_thread(function, **arguments) if threaded else function(**arguments)
        return as_result(await value if inspect.isawaitable(value) else value)

    run.__wrapped__ = function  # type: ignore[attr-defined]
    derived: dict[str, Any] = {"name": function.__name__, "description": inspect.getdoc(function) or ""}
    return Tool(parameters=signature.schema(), run=run, check=signature.convert, **(derived | fields))
