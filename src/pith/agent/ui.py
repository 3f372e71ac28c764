"""How commands and extensions reach the user. Each interface overrides what it can do."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")
Level = Literal["info", "warning", "error"]
Mode = Literal["terminal", "print", "json", "rpc", "acp", "sdk", "console"]
Lines = Sequence[str] | Callable[[int], Sequence[str]]  # fixed, or made for a width

TIME_LIMIT: ContextVar[float | None] = ContextVar("time_limit", default=None)  # of the question being asked


class Choice(Struct, frozen=True):
    value: str
    label: str = ""  # default: the value
    detail: str = ""  # dim text beside the label
    current: bool = False  # marked, and highlighted first
    keywords: str = ""  # searched, but not shown


Choices = Sequence[Choice | str]


class Action(Struct, frozen=True):
    """A key in a picker. `run` gets the highlighted value, and may ask further questions.

    It returns new choices to show, or None to keep them. With `picks`, the value is then chosen.
    """

    key: str
    label: str
    run: Callable[[str], Awaitable[Choices | None]]
    picks: bool = False


def as_choices(choices: Choices) -> list[Choice]:
    return [Choice(choice) if isinstance(choice, str) else choice for choice in choices]


class Menu(Struct, frozen=True):
    """The arguments of `UI.select`, as an interface gets them."""

    title: str
    choices: list[Choice]
    message: str = ""
    diff: str = ""
    actions: Sequence[Action] = ()
    search: Callable[[str], Awaitable[Choices]] | None = None

    @property
    def paragraphs(self) -> list[str]:
        return [text for text in (self.title, self.message, self.diff) if text]


class UI:
    """The interface with nobody in front of it: questions get no answer, and notes go to stderr."""

    mode: Mode = "sdk"
    can_ask = False

    async def select(
        self,
        title: str,
        choices: Choices,
        *,
        message: str = "",
        diff: str = "",
        actions: Sequence[Action] = (),
        search: Callable[[str], Awaitable[Choices]] | None = None,
    ) -> str | None:
        """One choice's value. `message` and a unified `diff` are shown above the choices.

        `search` finds the choices for what the user types, in place of fuzzy matching.
        """
        return await self.choose(Menu(title, as_choices(choices), message, diff, actions, search))

    async def choose(self, menu: Menu) -> str | None:
        """What an interface overrides to answer `select`."""
        return None

    async def browse(
        self,
        title: str,
        first: Choices,
        everything: Callable[[], Awaitable[Choices]],
        *,
        actions: Sequence[Action] = (),
        search: Callable[[str], Awaitable[Choices]] | None = None,
    ) -> str | None:
        """`select` among choices that are slow to gather. The terminal shows `first` meanwhile."""
        return await self.select(title, await everything(), actions=actions, search=search)

    async def select_many(self, title: str, choices: Choices) -> list[str] | None:
        """Values ticked by the user, starting from the `current` ones."""
        options = as_choices(choices)
        ticked = {choice.value: choice.current for choice in options}
        while True:
            rows = [
                Choice(c.value, f"[{'x' if ticked[c.value] else ' '}] {c.label or c.value}") for c in options
            ]
            value = await self.select(title, [Choice("", "Done"), *rows])
            if not value:
                return None if value is None else [value for value, on in ticked.items() if on]
            ticked[value] = not ticked[value]

    async def confirm(self, title: str, message: str = "") -> bool:
        return await self.select(title, ["Yes", "No"], message=message) == "Yes"

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False) -> str | None:
        return None

    async def edit(self, title: str, prefill: str = "") -> str | None:
        """Several lines of text."""
        return await self.input(title, prefill)

    async def custom(self, build: Callable[[Callable[[Any], None]], Any]) -> Any:
        """Show the component that `build(done)` returns until it calls `done(value)`. Terminal only."""
        return None

    async def within(self, seconds: float, question: Awaitable[T]) -> T | None:
        """The answer to one of the questions above, or None if it takes longer than this."""
        token = TIME_LIMIT.set(seconds)
        try:
            return await asyncio.wait_for(question, seconds)
        except TimeoutError:
            return None
        finally:
            TIME_LIMIT.reset(token)

    def notify(self, message: str, level: Level = "info") -> None:
        prefix = "" if level == "info" else f"{level.capitalize()}: "
        with suppress(OSError):  # A log on a full disk must not end the run.
            print(prefix + printable(message), file=sys.stderr, flush=True)

    def progress(self, key: str, label: str | None, fraction: float | None = None) -> None:
        """Show how far some work is; a None label ends it."""
        self.set_status(key, label if fraction is None or not label else f"{label} {fraction:.0%}")

    def set_status(self, key: str, text: str | None) -> None:
        """A few words in the footer."""

    def set_widget(self, key: str, lines: Lines | None, *, below: bool = False) -> None:
        """Lines that stay above, or below, the editor."""

    def set_footer(self, lines: Lines | None) -> None:
        """Replace the footer."""

    def set_title(self, title: str) -> None: ...

    def set_editor_text(self, text: str) -> None: ...


_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)])


def printable(text: str) -> str:
    """Text without the control characters that a terminal would obey."""
    return text if text.isprintable() else text.translate(_CONTROLS)
