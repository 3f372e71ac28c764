"""What an extension declares. It holds no state, so one object serves any number of agents."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from msgspec import Struct

from pith.agent.command import Command
from pith.agent.hooks import Hook
from pith.agent.tool import Tool, function_tool
from pith.types.errors import PithError
from pith.types.events import Event

if TYPE_CHECKING:
    from pith.agent.agent import Agent

F = TypeVar("F", bound=Callable[..., Any])
Op = TypeVar("Op")
Result = TypeVar("Result")
Proceed = Callable[[Op], Awaitable[Result]]
SectionText = str | Mapping[str, str] | None
Renderer = Callable[[Any, int, bool], Sequence[str]]


class Flag(Struct, frozen=True):
    help: str
    default: bool | str | None


class Extension:
    def __init__(self) -> None:
        self.tools: list[Tool] = []
        self.commands: list[Command] = []
        self.hooks: list[Hook] = []
        self.setups: list[Callable[[Agent], None]] = []
        self.sections: dict[str, Callable[[Agent], SectionText | Awaitable[SectionText]]] = {}
        self.subcommands: dict[str, Callable[[Agent, list[str]], Awaitable[int]]] = {}
        self.shortcuts: dict[str, Callable[[Agent], Awaitable[object]]] = {}
        self.renderers: dict[str, Renderer] = {}
        self.flags: dict[str, Flag] = {}
        self.providers: dict[str, dict[str, Any]] = {}

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, **fields: Any) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, **fields: Any) -> Any:
        """Add a tool. Its docstring describes it, and `Annotated[T, "text"]` describes a parameter.

        Parameters named `agent` and `call` get the agent and the `ToolCall`. `fields` are those of `Tool`.
        """
        return _decorator(lambda found: self.tools.append(function_tool(found, **fields)), function)

    @overload
    def command(self, function: F, /) -> F: ...
    @overload
    def command(self, /, **fields: Any) -> Callable[[F], F]: ...
    def command(self, function: Any = None, /, **fields: Any) -> Any:
        """Add a slash command. It returns data whose `str()` is what people read, or a `Prompt`."""
        return _decorator(lambda found: self.commands.append(Command(found, **fields)), function)

    def on(self, event: type[Event]) -> Callable[[F], F]:
        """Observe an event with `(agent, event)`, sync or async. A failure is reported and passed over."""
        if not _is_event(event):
            raise PithError(f"ext.on takes an event type, not {event!r}. For an operation, use ext.around")
        return _decorator(lambda found: self.hooks.append(Hook(event, found)))

    def around(self, operation: type, *, order: int = 0) -> Callable[[F], F]:
        """Wrap an operation with `async (agent, operation, proceed)`. A failure fails the operation.

        A lower `order` is further out: -100 sees results last, and 100 sees operations last.
        """
        if _is_event(operation) or not isinstance(operation, type):
            raise PithError(
                f"ext.around takes an operation type, not {operation!r}. For an event, use ext.on"
            )
        return _decorator(lambda found: self.hooks.append(Hook(operation, found, order)))

    def setup(self, function: F) -> F:
        """Call `(agent)` once the extensions are loaded into an agent or a child, and after each reload."""
        self.setups.append(function)
        return function

    def section(self, name: str) -> Callable[[F], F]:
        """Add to the system prompt with `(agent)`, sync or async, which is asked as each run starts.

        It returns the text, None, or a mapping of several sections by their own names.
        """
        return _decorator(lambda found: self.sections.update({name: found}))

    def subcommand(self, name: str) -> Callable[[F], F]:
        """Add `pith NAME ...` as `async (agent, argv)`, which returns the exit status. Bundled only."""
        return _decorator(lambda found: self.subcommands.update({name: found}))

    def shortcut(self, key: str) -> Callable[[F], F]:
        """Call `async (agent)` on a key such as "ctrl+alt+p" in the terminal. Its docstring is the help."""
        return _decorator(lambda found: self.shortcuts.update({key: found}))

    def renderer(self, name: str) -> Callable[[F], F]:
        """Draw with `(item, width, expanded)`, which returns lines.

        `name` is a tool's (the item is its `ToolResult`), a custom message's type (the `CustomMessage`),
        or a command's with its slash (what it returned).
        """
        return _decorator(lambda found: self.renderers.update({name: found}))

    def flag(self, name: str, help: str, default: bool | str | None = False) -> None:
        """Add `--NAME`: a switch, or with a string or None as default, an option. See `agent.flags`."""
        self.flags[name.lstrip("-")] = Flag(help, default)

    def provider(self, name: str, config: dict[str, Any]) -> None:
        """Add a provider, described as in models.json."""
        self.providers[name] = config


def _is_event(subject: object) -> bool:
    return isinstance(subject, type) and issubclass(subject, Event)


def _decorator(register: Callable[[Any], object], function: Any = None) -> Callable[[F], F]:
    def decorate(found: Any) -> Any:
        register(found)
        return found

    return decorate(function) if function else decorate
