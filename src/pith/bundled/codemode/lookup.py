"""How a script finds tools: by a loose name when it calls one, and through `api()` and its kin."""

import re
from collections.abc import Iterable
from typing import Any

from pith.api import Agent, Namespace, Tool, Toolbox, ToolError
from pith.api.search import first_sentence, list_namespaces, rank
from pith.bundled.codemode.typescript import identifier, signature

_MANUAL = """\
// A script is the body of an async function with no files, network or timers. You see only its output.
// Output: return value, text(value), console.log(...), image(block). exit() ends it early.
// Promise.all runs calls side by side. A failed call rejects.
// store(key, json) and load(key) keep values between scripts.
// api("namespace"), api("tool") and api({query}) show signatures, several at once if you like.
// Optional first line: // @options: {"max_output_tokens": 10000, "timeout_ms": 60000}"""
_MCP_RESULT = 'type McpResult<T> = {content: {type: "text" | "image" | …; text?: string}[]; structuredContent?: T; isError?: true}'  # noqa: E501
_NAMESPACE_CHARS = 6000
_SHORT_INSTRUCTIONS = 1500


def callable_tools(toolbox: Toolbox) -> list[Tool]:
    return [tool for tool in toolbox.enabled() if tool.name != "codemode"]


def inline_signatures(toolbox: Toolbox, budget: int) -> list[str]:
    """For the prompt: the tools that only scripts may call, and others while `budget` tokens last."""
    lines = []
    for tool in callable_tools(toolbox):
        if tool.name in toolbox.concealed:
            lines.append(signature(tool, whole=True))
        elif tool.exposure == "codemode" and len(text := signature(tool)) <= budget * 4:
            lines.append(text)
            budget -= len(text) // 4
    return lines


def entry(tool: Tool) -> dict[str, str]:
    return {"name": identifier(tool.name), "description": tool.description}


def _plain(name: str) -> str:
    """A name without its case, punctuation and `mcp` prefix."""
    return re.sub(r"^mcp[\W_]+|[\W_]", "", name.lower())


class Lookup:
    def __init__(self, agent: Agent) -> None:
        self._toolbox = agent.tools
        self._problems: dict[str, None] = {}

    async def resolve(self, name: str) -> str:
        """The tool that `tools.<name>` means."""
        if name == "codemode":
            raise ToolError("A script cannot start another script")
        known = self._toolbox.is_on(name) or self._spelled(name)
        if not known and (namespace := self._owner(name)) and namespace.load:
            await namespace.load()  # its tools may be unknown so far, or have changed since they were cached
        if self._toolbox.is_on(name):
            return name
        found = self._spelled(name)
        if len(found) == 1:
            return found[0].name
        near = found or rank(self._toolbox, name, callable_tools(self._toolbox))[:3]
        advice = f"Nearest: {', '.join(identifier(tool.name) for tool in near)}" if near else "See api()."
        raise ToolError(f"There is no tool {name}. {advice}")

    async def answer(self, function: str, arguments: list[Any]) -> Any:
        self._problems.clear()
        match function, arguments:
            case "api", _:
                return await self._api(arguments)
            case "searchTools", [str(query)] | [str(query), None]:
                return [entry(tool) for tool in await self._search(query, None, 8)]
            case "searchTools", [str(query), dict(options)]:
                found = await self._search(query, options.get("namespace"), options.get("limit", 8))
                return [entry(tool) for tool in found]
            case "describeTool", [str(name)]:
                found = await self._named(name)
                return signature(found[0], whole=True) if len(found) == 1 else None
            case "describeNamespace", [str(name)]:
                return await self._describe_namespace(name)
        raise ToolError(f"{function}() takes a string")

    async def _api(self, requests: list[Any]) -> str:
        parts = [await self._explain(request) for request in requests] or [await self._overview()]
        result_type = [_MCP_RESULT] if any("<McpResult" in part for part in parts) else []
        return "\n\n".join([*parts, *result_type, *self._problems, _MANUAL])

    async def _explain(self, request: Any) -> str:
        match request:
            case {"query": str(query)}:
                found = await self._search(query, request.get("namespace"), request.get("limit", 6))
                lines = [signature(tool, whole=True) for tool in found[:2]]
                lines += [f"// {identifier(t.name)}: {first_sentence(t.description, 120)}" for t in found[2:]]
                return "\n".join(lines) or f"// Nothing matches {query!r}."
            case {"namespace": str(name)} | str(name) if namespace := await self._namespace(name):
                return self._show(namespace)
            case {"namespace": str(name)} | str(name):
                found = await self._named(name)
                if 0 < len(found) <= 5:
                    return "\n".join(signature(tool, whole=True) for tool in found)
                return await self._explain({"query": name})
        raise ToolError("api() takes names, {query, namespace?, limit?} or {namespace}")

    async def _overview(self) -> str:
        await self._list(self._toolbox.namespaces.values())
        groups: dict[str, list[str]] = {}
        for tool in callable_tools(self._toolbox):
            prefix = f"{tool.namespace}__" if tool.name.startswith(f"{tool.namespace}__") else ""
            groups.setdefault(prefix, []).append(identifier(tool.name).removeprefix(prefix))
        return "\n".join(f"// tools.{prefix}NAME: {', '.join(names)}" for prefix, names in groups.items())

    def _show(self, namespace: Namespace) -> str:
        tools = self._members(namespace)
        text = "\n".join(map(signature, tools))
        if len(text) > _NAMESPACE_CHARS:
            names = ", ".join(identifier(tool.name) for tool in tools)
            text = f"// Pass the names that you need to api(), for their signatures: {names}"
        instructions = namespace.instructions.strip()
        if len(instructions) > _SHORT_INSTRUCTIONS:
            instructions = f'Its instructions: describeNamespace("{namespace.name}")'
        return "\n".join([*(f"// {line}" for line in instructions.splitlines() if line), text])

    async def _describe_namespace(self, name: str) -> dict[str, Any] | None:
        namespace = await self._namespace(name)
        if not namespace:
            return None
        notes = {"description": namespace.description, "instructions": namespace.instructions}
        tools = [identifier(tool.name) for tool in self._members(namespace)]
        return {"name": namespace.name, **{key: text for key, text in notes.items() if text}, "tools": tools}

    async def _search(self, query: str, within: Any, limit: Any) -> list[Tool]:
        if not isinstance(limit, int) or limit < 1:
            raise ToolError("limit must be a whole number above 0")
        if within is None:
            await self._list(self._toolbox.namespaces.values())
            return rank(self._toolbox, query, callable_tools(self._toolbox))[:limit]
        namespace = await self._namespace(str(within))
        return rank(self._toolbox, query, self._members(namespace))[:limit] if namespace else []

    async def _namespace(self, name: str) -> Namespace | None:
        namespaces = self._toolbox.namespaces
        alike = (one for one in namespaces.values() if _plain(one.name) == _plain(name))
        found = namespaces.get(name) or next(alike, None)
        if found:
            await self._list([found])
        return found and namespaces.get(found.name)

    async def _named(self, name: str) -> list[Tool]:
        """The tools that a name means, with or without its namespace."""
        if owner := self._owner(name):
            await self._list([owner])
        tools = callable_tools(self._toolbox)
        short = [t for t in tools if _plain(t.name.removeprefix(f"{t.namespace}__")) == _plain(name)]
        return self._spelled(name) or short

    async def _list(self, namespaces: Iterable[Namespace]) -> None:
        self._problems.update((f"// {problem}", None) for problem in await list_namespaces(namespaces))

    def _spelled(self, name: str) -> list[Tool]:
        tools, plain = callable_tools(self._toolbox), _plain(name)
        exact = [tool for tool in tools if identifier(tool.name) == name]
        return exact or [tool for tool in tools if _plain(tool.name) == plain]

    def _owner(self, name: str) -> Namespace | None:
        owners = [n for n in self._toolbox.namespaces.values() if _plain(name).startswith(_plain(n.name))]
        return max(owners, key=lambda n: (name.startswith(f"{n.name}__"), len(n.name)), default=None)

    def _members(self, namespace: Namespace) -> list[Tool]:
        return [tool for tool in callable_tools(self._toolbox) if tool.namespace == namespace.name]
