"""Running totals over every entry of a session."""

import asyncio
from collections import Counter

from pith.session.entries import UNREADABLE, decoder
from pith.session.log import Log
from pith.types.json import Record, decode
from pith.types.usage import Usage

_SLICE = 100  # entries between two turns of the event loop


class Stats(Record, frozen=True):
    user_messages: int
    assistant_messages: int
    tool_calls: int
    tool_results: int
    total_messages: int
    usage: Usage


class _Block(Record, frozen=True):
    type: str = ""


class _Message(Record, frozen=True):
    role: str = ""
    content: str | list[_Block] | None = None
    usage: Usage | None = None


class _Line(Record, frozen=True):
    """Only what is counted, so that the decoder skips the bulk."""

    message: _Message | None = None
    usage: Usage | None = None


class Tally:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._counted = 0
        self._roles: Counter[str] = Counter()
        self._calls = 0
        self._usage = Usage()

    def count(self) -> Stats:
        self._advance(len(self._log))
        roles = self._roles
        return Stats(
            roles["user"], roles["assistant"], self._calls, roles["toolResult"], roles.total(), self._usage
        )

    async def count_gently(self) -> Stats:
        while self._counted + _SLICE < len(self._log):
            self._advance(self._counted + _SLICE)
            await asyncio.sleep(0)
        return self.count()

    def _advance(self, end: int) -> None:
        shape = decoder(_Line)
        for number in range(self._counted, end):
            try:
                line: _Line = decode(self._log.stored(number), shape)
            except (*UNREADABLE, OSError):  # the session may have been closed meanwhile
                continue
            if message := line.message:
                self._roles[message.role] += 1
                if isinstance(message.content, list):
                    self._calls += sum(block.type == "toolCall" for block in message.content)
            if usage := (message or line).usage:
                self._usage += usage
        self._counted = end
