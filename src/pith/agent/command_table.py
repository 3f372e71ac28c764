"""The one table of commands, which every interface calls."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from pith.agent.hooks import FAULTS, blame
from pith.types.errors import PithError, did_you_mean

if TYPE_CHECKING:
    from pith.agent.agent import Agent
    from pith.agent.command import Command


class CommandTable:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._commands: dict[str, Command] = {}
        self._builtin: dict[str, Command] = {}

    def add(self, command: Command) -> None:
        """The user's own commands, templates and skills take a name over from a built-in command."""
        (self._builtin if command.source == "builtin" else self._commands)[command.name] = command

    def remove(self, name: str) -> None:
        self._commands.pop(name, None)

    def all(self) -> dict[str, Command]:
        """Every command. The first call imports the extensions that only add commands."""
        self._agent.extensions.load_commands()
        return self._builtin | self._commands

    def find(self, name: str) -> Command:
        if command := self._commands.get(name) or self.all().get(name):
            return command
        advice = did_you_mean(name, ["/" + other for other in self.all()], "See /help.")
        raise PithError(f"Unknown command /{name}.{advice}")

    def split(self, text: str) -> tuple[str, str] | None:
        """The name and arguments, if `text` is a command and not a prompt that starts with a path."""
        match = re.match(r"/([^\s/]+)(?:\s+|$)", text) if text.startswith("/") else None
        if not match:
            return None
        name = match[1]
        looks_like_path = not re.fullmatch(r"[\w:-]+", name) or os.path.lexists("/" + name)
        return None if looks_like_path and name not in self.all() else (name, text[match.end() :])

    async def call(self, name: str, /, **arguments: Any) -> Any:
        """Run a command with Python arguments, which are those of the built-in one where there is one."""
        if name not in self._builtin:
            self._agent.extensions.load_commands()
        return await self._invoke(self._builtin.get(name) or self.find(name), arguments)

    async def run(self, name: str, line: str = "") -> Any:
        """Run a command with the text typed after its name."""
        command = self.find(name)
        return await self._invoke(command, command.parse(line))

    async def _invoke(self, command: Command, arguments: dict[str, Any]) -> Any:
        try:
            return await command.call(self._agent, arguments)
        except (PithError, OSError):
            raise
        except FAULTS as error:
            raise PithError(blame(command.function, error)) from error
