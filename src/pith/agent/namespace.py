"""A named group of tools, such as those of one MCP server."""

from collections.abc import Awaitable, Callable

from msgspec import Struct


class Namespace(Struct):
    name: str
    description: str = ""
    instructions: str = ""
    load: Callable[[], Awaitable[None]] | None = None  # brings its tools up to date, or raises PithError
    listed: bool = True  # False while its tools are unknown
