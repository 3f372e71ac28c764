"""One run of a script: its options, the calls that it makes, and its stored values."""

import asyncio
import re
import time
from collections import Counter
from typing import Annotated, Any

import msgspec

from pith.api import Agent, Image, PithError, Text, ToolCall, ToolError, ToolResult, explain
from pith.api.search import list_namespaces
from pith.bundled.codemode.engine import Call, End, Engine, Request, StoreChange, start_engine
from pith.bundled.codemode.lookup import Lookup, callable_tools, entry
from pith.bundled.codemode.output import Output

_STORE = "codemode-store"
_CPU_SECONDS = 30  # by default; waiting for a tool does not count
_WALL_SECONDS = 30 * 60
_CALLS_AT_ONCE = 64
_MAX_WAITING = 100_000
_LISTS_TOOLS = r"ALL_TOOLS|\(tools\)|\bin tools\b"  # which cannot wait for a server, as a call can


class Options(msgspec.Struct, forbid_unknown_fields=True):
    max_output_tokens: Annotated[int, msgspec.Meta(ge=0)] = 10_000
    timeout_ms: Annotated[float, msgspec.Meta(ge=1, le=2**31 - 1)] | None = None


async def run_script(agent: Agent, call: ToolCall, code: str) -> ToolResult:
    fenced = re.fullmatch(r"\s*```\w*\n(.*)```\s*", code, re.DOTALL)
    code = fenced[1] if fenced else code
    if not code.strip():
        raise ToolError("`code` is empty. It takes JavaScript, such as `return api()`.")
    options, script, started = _options(code), _Script(agent, call), time.monotonic()
    end = await script.run(code, options.timeout_ms and options.timeout_ms / 1000)
    if end.store and (end.store.set or end.store.delete):
        agent.add_entry(_STORE, msgspec.to_builtins(end.store))
    verdict = "completed" if end.error is None else "failed"
    heading = f"Script {verdict}\nWall time {time.monotonic() - started:.1f} seconds\nOutput:"
    content = await script.output.content(agent, heading, options.max_output_tokens * 4)
    if end.error is not None:
        made = ", ".join(f"{name} ({count})" for name, count in script.calls_made.items())
        made = made and f"\nCalls made, not undone: {made}"
        content.append(Text(f"Script error:\n{end.error[:4000]}{made}"))
    return ToolResult(content, is_error=end.error is not None)


def _options(code: str) -> Options:
    lines = list(re.finditer(r"^[ \t]*//[ \t]*@options:(.*)", code.lstrip(), re.MULTILINE))
    if any(line.start() for line in lines):
        raise ToolError("The // @options: line must be the first line. Nothing was run.")
    try:
        return msgspec.json.decode(lines[0][1], type=Options) if lines else Options()
    except msgspec.DecodeError as error:
        raise ToolError(
            f"The // @options: line takes max_output_tokens and timeout_ms as JSON: {error}"
        ) from None


def _stored_values(agent: Agent) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for change in msgspec.convert(agent.session.custom(_STORE), list[StoreChange]):
        values.update(change.set)
        for key in change.delete:
            values.pop(key, None)
    return values


def _resolved_value(result: ToolResult) -> Any:
    if result.structured_content is not None:
        return result.structured_content
    if result.is_error:
        raise ToolError(result.text)
    image = next((block for block in result.content if isinstance(block, Image)), None)
    return {**msgspec.to_builtins(image), "note": result.text} if image else result.text


class _Script:
    def __init__(self, agent: Agent, call: ToolCall) -> None:
        self._agent = agent
        self._call = call
        self._lookup = Lookup(agent)
        self._requests: asyncio.Queue[Request] = asyncio.Queue()
        self._ended = False
        self.output = Output()
        self.calls_made: Counter[str] = Counter()

    async def run(self, code: str, seconds: float | None) -> End:
        toolbox, limit = self._agent.tools, seconds or _WALL_SECONDS
        try:
            # With a deadline, the limit on computing is only there for an engine that outlives us.
            async with start_engine(seconds + 1 if seconds else _CPU_SECONDS) as engine:
                async with asyncio.timeout(limit):
                    if re.search(_LISTS_TOOLS, code):
                        await list_namespaces(toolbox.namespaces.values())
                    tools = [entry(tool) for tool in callable_tools(toolbox)]
                    await engine.send({"code": code, "tools": tools, "values": _stored_values(self._agent)})
                    return await self._follow(engine)
        except TimeoutError:
            return End(f"Timed out after {limit:g} s. The option timeout_ms allows longer.")
        except PithError as error:
            return End(str(error))

    async def _follow(self, engine: Engine) -> End:
        servers = [asyncio.create_task(self._serve(engine)) for _ in range(_CALLS_AT_ONCE)]
        try:
            while not isinstance(report := await engine.receive(), End):
                if not isinstance(report, Request):
                    self.output.add(report)
                elif self._requests.qsize() >= _MAX_WAITING:
                    raise ToolError(f"The script has {_MAX_WAITING} calls waiting. Await them.")
                else:
                    self._requests.put_nowait(report)
            return report
        finally:
            self._ended = True
            for task in servers:
                task.cancel()
            await asyncio.gather(*servers, return_exceptions=True)

    async def _serve(self, engine: Engine) -> None:
        while not self._ended:  # A tool may swallow its cancellation.
            request = await self._requests.get()
            try:
                if isinstance(request, Call):
                    value = await self._call_tool(request.name, request.args[0])
                else:
                    value = await self._lookup.answer(request.name, request.args)
                await engine.send({"id": request.id, "value": value})
            except Exception as error:
                await engine.send({"id": request.id, "error": explain(error)})
            await asyncio.sleep(0)  # Calls that fail at once must not keep Escape waiting.

    async def _call_tool(self, spelling: str, arguments: Any) -> Any:
        name = await self._lookup.resolve(spelling)
        if not isinstance(arguments, dict):
            raise ToolError(f"tools.{spelling}() takes one object of named arguments")
        self.calls_made[name] += 1
        return _resolved_value(await self._agent.tools.call(name, arguments, self._call))
