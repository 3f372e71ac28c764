"""Each file as the agent last saw it, so that `write` never wipes out a change that it has not seen."""

import os

from pith.api import Agent, AssistantMessage, ToolResultMessage
from pith.api.workspace import Stat

_SIGHTINGS = ("read", "write", "edit")


class Seen:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._files: dict[tuple[str, str], tuple[Stat, int | None]] = {}

    def _key(self, path: str) -> tuple[str, str]:
        return self._agent.session.id, os.path.realpath(path)

    def note(self, path: str, found: Stat, data: bytes | None) -> None:
        """`data` is the whole file, where it is at hand: then a mere `touch` is no change."""
        self._files[self._key(path)] = found, None if data is None else hash(data)

    def changed(self, path: str, found: Stat, data: bytes) -> bool:
        if seen := self._files.get(self._key(path)):
            before, digest = seen
            if digest is not None:
                return digest != hash(data)
            return (before.size, before.mtime_ns) != (found.size, found.mtime_ns)
        last_seen = self._before_resuming(path)
        return last_seen is not None and found.mtime_ns // 1_000_000 > last_seen

    def _before_resuming(self, path: str) -> int | None:
        """The time of the last call in the conversation that showed or set the file."""
        name, real = os.path.basename(path), os.path.realpath(path)
        answered: dict[str, int] = {}
        for message in reversed(self._agent.session.context.messages):
            if isinstance(message, ToolResultMessage) and not message.is_error:
                answered[message.tool_call_id] = message.timestamp
            elif isinstance(message, AssistantMessage):
                for use in reversed(message.tool_uses):
                    given = use.arguments.get("path")
                    if use.name not in _SIGHTINGS or use.id not in answered or not str(given).endswith(name):
                        continue
                    if os.path.realpath(self._agent.workspace.resolve(str(given))) == real:
                        return answered[use.id]
                answered.clear()
        return None
