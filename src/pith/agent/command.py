"""A command: one typed function, whose signature gives its slash syntax, completion and help."""

from __future__ import annotations

import inspect
import re
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from msgspec import Struct

from pith.agent.hooks import file_of
from pith.agent.signature import Parameter, Signature
from pith.agent.ui import Choice, Choices, as_choices
from pith.types.errors import Cancelled, PithError

if TYPE_CHECKING:
    from pith.agent.agent import Agent

_WORD = r"""\s*(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))\s*"""


class Prompt(Struct, frozen=True):
    """Returned by a command to have this text sent to the model in its place."""

    text: str


class Pick(Struct, frozen=True):
    """In `Annotated[str, Pick(...)]`: the values to complete, and to pick from when none is given."""

    title: str
    choices: Callable[[Agent], Choices | Awaitable[Choices]]


class Command:
    """Words fill the parameters in order, and the last takes the rest of the line.

    Booleans and keyword-only parameters are `--options`. With `raw`, the one parameter gets the
    line as typed. `source_info` says where a template or skill came from.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        help: str | None = None,
        *,
        hint: str | None = None,
        raw: bool = False,
        source: Literal["builtin", "extension", "prompt", "skill"] = "extension",
        source_info: dict[str, str] | None = None,
    ) -> None:
        self.function = function
        self.name = name or function.__name__.strip("_").replace("_", "-")
        self.help = (inspect.getdoc(function) or "").partition("\n")[0] if help is None else help
        self.source = source
        self.source_info = source_info
        self._hint = hint
        self._raw = raw

    @property
    def path(self) -> str:
        return file_of(self.function)

    @cached_property
    def _signature(self) -> Signature:
        return Signature(self.function)

    @cached_property
    def _options(self) -> dict[str, Parameter]:
        parameters = self._signature.parameters
        return {
            "--" + p.name.replace("_", "-"): p for p in parameters if p.keyword_only or p.bare_type is bool
        }

    @cached_property
    def _positional(self) -> list[Parameter]:
        return [
            parameter for parameter in self._signature.parameters if parameter not in self._options.values()
        ]

    @property
    def hint(self) -> str:
        """The arguments, as help shows them."""
        if self._hint is not None:
            return self._hint
        options = [f"[{flag}]" if p.bare_type is bool else f"[{flag} …]" for flag, p in self._options.items()]
        return " ".join(
            [*(f"<{p.name}>" if p.required else f"[{p.name}]" for p in self._positional), *options]
        )

    def parse(self, line: str) -> dict[str, Any]:
        if self._raw:
            return {self._positional[0].name: line}
        arguments: dict[str, Any] = {}
        if self._options:
            line = self._take_options(line, arguments)
        for parameter in self._positional:
            word = re.match(_WORD, line)
            if not word:
                break
            if parameter is self._positional[-1] and word.end() < len(line):
                return arguments | {parameter.name: line.strip()}
            arguments[parameter.name], line = _unquoted(word), line[word.end() :]
        if line.strip():
            raise self._misuse(f"unexpected `{line.strip()}`")
        return arguments

    def _take_options(self, line: str, arguments: dict[str, Any]) -> str:
        rest = []
        words = re.finditer(_WORD, line)
        for word in words:
            parameter = self._options.get(word[3])
            if parameter is None:
                rest.append(word[0])
            elif parameter.bare_type is bool:
                arguments[parameter.name] = True
            elif value := next(words, None):
                arguments[parameter.name] = _unquoted(value)
            else:
                raise self._misuse(f"{word[3]} needs a value")
        return "".join(rest)

    async def complete(self, agent: Agent, line: str) -> list[Choice]:
        """The values that the argument being typed at the end of `line` can take, unfiltered."""
        if self._raw or not self._positional:
            return []
        place = max(len((line + "x").split()) - 1, 0)
        return await _choices(agent, self._positional[min(place, len(self._positional) - 1)])

    async def call(self, agent: Agent, arguments: dict[str, Any]) -> Any:
        for parameter in self._signature.parameters:
            if parameter.required and arguments.get(parameter.name) is None:
                arguments = arguments | {parameter.name: await self._ask(agent, parameter)}
            allowed = _literals(parameter)
            if allowed and arguments.get(parameter.name) not in (None, *allowed):
                raise self._misuse(f"{parameter.name} must be one of {', '.join(map(str, allowed))}")
        try:
            values = self._signature.convert(arguments)
        except ValueError as error:
            raise self._misuse(str(error)) from None
        if "agent" in self._signature.supplied:
            values["agent"] = agent
        result = self.function(**values)
        return await result if inspect.isawaitable(result) else result

    async def _ask(self, agent: Agent, parameter: Parameter) -> str:
        if not agent.ui.can_ask:
            raise self._misuse(f"{parameter.name} is missing")
        pick = _pick(parameter)
        title = pick.title if pick else f"/{self.name}: {parameter.name}"
        choices = await _choices(agent, parameter)
        if pick and not choices:
            raise PithError(f"/{self.name}: nothing to choose from")
        answer = await (agent.ui.select(title, choices) if choices else agent.ui.input(title))
        if answer is None:
            raise Cancelled
        return answer

    def _misuse(self, problem: str) -> PithError:
        return PithError(f"/{self.name}: {problem}. Usage: /{self.name} {self.hint}".rstrip())


def _unquoted(word: re.Match[str]) -> str:
    return word[1] or word[2] or word[3] or ""


def _pick(parameter: Parameter) -> Pick | None:
    return next((note for note in parameter.notes if isinstance(note, Pick)), None)


def _literals(parameter: Parameter) -> tuple[Any, ...]:
    return get_args(parameter.bare_type) if get_origin(parameter.bare_type) is Literal else ()


async def _choices(agent: Agent, parameter: Parameter) -> list[Choice]:
    pick = _pick(parameter)
    choices = pick.choices(agent) if pick else [str(value) for value in _literals(parameter)]
    return as_choices(await choices if inspect.isawaitable(choices) else choices)
