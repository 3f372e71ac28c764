"""An agent's tools: which are on, which the model is told of, and calling one through the hooks."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pith.agent.hooks import FAULTS, blame
from pith.agent.namespace import Namespace
from pith.agent.nested import NestedCalls
from pith.agent.operations import ToolCall
from pith.agent.selection import Selection
from pith.agent.tool import Arguments, Tool, error_result
from pith.types.errors import PithError, ToolError, explain
from pith.types.events import ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from pith.types.messages import ToolResult, ToolResultMessage, ToolUse

if TYPE_CHECKING:
    from pith.agent.agent import Agent

ABORTED = "Aborted by the user before it finished; it may have partly run."


class Toolbox:
    def __init__(self, agent: Agent, selection: Selection) -> None:
        self._agent = agent
        self.selection = selection
        self.all: dict[str, Tool] = dict(agent.parent.tools.all) if agent.parent else {}
        self.namespaces: dict[str, Namespace] = {}
        self.concealed: set[str] = set()  # on, but reachable only from other tools
        self._switched: dict[str, bool] = {}
        self._needed: set[str] = set()
        self._revealed: set[str] = set()
        self._nested: dict[str, NestedCalls] = {}

    def add(self, tool: Tool) -> None:
        """Register a tool, replacing one of the same name. A bundled tool never replaces the user's."""
        present = self.all.get(tool.name)
        if not (tool.builtin and present and not present.builtin):
            self.all[tool.name] = tool

    def remove(self, name: str) -> None:
        self.all.pop(name, None)

    def switch(self, name: str, on: bool | None) -> None:
        """Turn a tool on or off from now on; None goes back to the user's selection."""
        if on is None:
            self._switched.pop(name, None)
        else:
            self._agent.extensions.load_tool(name)
            self._switched[name] = on

    def need(self, name: str) -> None:
        """Turn a tool on, unless the user's selection rules it out."""
        self._agent.extensions.load_tool(name)
        self._needed.add(name)

    def reveal(self, names: Iterable[str]) -> None:
        """Declare "codemode" or "deferred" tools from the next request on, for the rest of this branch."""
        self._revealed.update(names)

    def _selected(self, tool: Tool) -> bool:
        if tool.name in self._switched:
            return self._switched[tool.name] and not self.selection.excludes(tool.name)
        if tool.name in self._needed:
            return self.selection.wants(tool.name, default=True)
        return self.selection.wants(
            tool.name, default=tool.default, builtin=tool.builtin and not tool.namespace
        )

    def is_on(self, name: str) -> bool:
        """Whether the tool can be called at all. A child never has a tool that its parent lacks."""
        tool = self.all.get(name)
        parent = self._agent.parent
        if not tool or tool.exposure == "hidden" or (parent and not parent.tools.is_on(name)):
            return False
        kept = tool.namespace and not parent and name not in self._switched
        return self._selected(tool) or bool(kept and self.selection.keeps_unnamed_mcp(name))

    def enabled(self) -> list[Tool]:
        return [tool for name, tool in self.all.items() if self.is_on(name)]

    def is_declared(self, name: str) -> bool:
        tool = self.all.get(name)
        loaded = name in self._revealed or name in self._agent.session.context.prompt.tools
        if not tool or not (loaded or tool.exposure == "direct") or name in self.concealed:
            return False
        return self.is_on(name) and (loaded or self._selected(tool))

    def declared(self) -> list[Tool]:
        return [tool for name, tool in self.all.items() if self.is_declared(name)]

    def mark_declared(self) -> None:
        """The session now records the declarations, so that they follow its branches."""
        self._revealed.clear()

    def runs_alone(self, name: str) -> bool:
        tool = self.all.get(name)
        if tool is None:
            return False
        return tool.effect != "read" if tool.concurrent is None else not tool.concurrent

    async def answer(self, use: ToolUse) -> ToolResultMessage:
        """Carry out one of the model's calls."""
        nested = self._nested[use.id] = NestedCalls()
        try:
            result, duration = await self._execute(use.id, use.name, use.arguments, None)
        finally:
            self._nested.pop(use.id, None)
        nested.add_usage(result.usage)
        return ToolResultMessage(
            use.id,
            use.name,
            result.content,
            result.is_error,
            result.details,
            nested.usage,
            nested.summary(),
            duration,
        )

    async def call(self, name: str, arguments: Arguments, parent: ToolCall | None = None) -> ToolResult:
        """Call a tool from a tool or a command, through the same hooks. A failure is an error result."""
        parent_id = parent.id if parent else "pith"
        outermost = next((id for id in self._nested if f"{parent_id}/".startswith(f"{id}/")), parent_id)
        nested = self._nested.setdefault(outermost, NestedCalls())
        record = nested.begin(parent_id, name, arguments)
        result, duration = await self._execute(record["id"], name, arguments, parent_id)
        record.update(status="error" if result.is_error else "ok", durationMs=duration)
        nested.add_usage(result.usage)
        return result

    async def _execute(
        self, id: str, name: str, arguments: Arguments, parent_id: str | None
    ) -> tuple[ToolResult, int]:
        emit = self._agent.hooks.emit
        progress = ToolResult([])

        def report(partial: ToolResult) -> None:
            nonlocal progress
            progress = partial
            emit(ToolExecutionUpdate(id, name, arguments, partial, parent_id))

        emit(ToolExecutionStart(id, name, arguments, parent_id))
        started = time.monotonic()
        result = error_result(ABORTED)
        try:
            tool = self._find(name, declared=parent_id is None)
            call = ToolCall(id, name, _validate(tool, arguments), tool.effect, report, parent_id)
            result = await self._agent.hooks.run(call, self._perform)
            if not isinstance(result, ToolResult):
                raise ToolError(f"An extension that wraps {name} returned {result!r}, not a ToolResult")
        except Exception as error:
            result = error_result(explain(error))
        except asyncio.CancelledError:
            result = error_result(f"{progress.text}\n\n{ABORTED}".strip())
            if parent_id:  # A call of the model's has a task to itself, which ends with this result.
                raise
        finally:
            duration = round((time.monotonic() - started) * 1000)
            emit(ToolExecutionEnd(id, name, result, result.is_error, duration, parent_id))
        return result, duration

    async def _perform(self, call: ToolCall) -> ToolResult:
        tool = self._find(call.name, declared=False)
        try:
            return await tool.run(self._agent, call)
        except (PithError, OSError) as error:
            return error_result(explain(error))
        except FAULTS as error:
            return error_result(blame(inspect.unwrap(tool.run), error))
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            return error_result(f"{call.name} was cancelled from within")

    def _find(self, name: str, *, declared: bool) -> Tool:
        if self.is_declared(name) if declared else self.is_on(name):
            return self.all[name]
        if self.is_on(name):
            raise ToolError(
                f"{name} is not declared: call it from a codemode script, or load it with tool_search"
            )
        available = ", ".join(tool.name for tool in self.declared()) or "none"
        raise ToolError(f"Tool {name} is not available. Available tools: {available}")


def _validate(tool: Tool, arguments: Arguments) -> Arguments:
    try:
        return tool.validate(arguments)
    except ValueError as error:
        raise ToolError(f"Invalid arguments for {tool.name}: {error}") from None
