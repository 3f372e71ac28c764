"""What the user said in a session, kept so that a later call reads only the new entries."""

from pith.session.entries import MessageEntry
from pith.session.log import Log
from pith.types.messages import UserMessage, text_of


class Prompts:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._texts: dict[int, str] = {}
        self._read = 0

    def on(self, branch: list[int]) -> dict[str, str]:
        log, texts = self._log, self._texts
        for number in range(self._read, len(log)):
            entry = log.entry(number) if b'"user"' in log.stored(number) else None
            if isinstance(entry, MessageEntry) and isinstance(entry.message, UserMessage):
                texts[number] = text_of(entry.message.content)
        self._read = len(log)
        return {log.ids[number]: texts[number] for number in branch if number in texts}
