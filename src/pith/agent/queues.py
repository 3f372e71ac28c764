"""Messages that wait for the running agent."""

from collections.abc import Callable
from typing import Literal

from pith.types.events import Event, QueueUpdate
from pith.types.messages import CustomMessage, UserMessage, text_of

QueueName = Literal["steer", "followUp"]
Queued = UserMessage | CustomMessage


class Queues:
    """Steering is delivered after the current turn, and a follow-up when the agent would otherwise stop."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self.waiting: dict[QueueName, list[Queued]] = {"steer": [], "followUp": []}
        self.modes: dict[QueueName, str] = {"steer": "one-at-a-time", "followUp": "one-at-a-time"}

    def __len__(self) -> int:
        return sum(map(len, self.waiting.values()))

    def put(self, name: QueueName, message: Queued) -> None:
        self.waiting[name].append(message)
        self._emit(self.texts())

    def take(self, name: QueueName) -> list[Queued]:
        queue = self.waiting[name]
        taken = queue[: None if self.modes[name] == "all" else 1]
        if taken:
            del queue[: len(taken)]
            self._emit(self.texts())
        return taken

    def texts(self) -> QueueUpdate:
        steering, follow_up = ([text_of(m.content) for m in queue] for queue in self.waiting.values())
        return QueueUpdate(steering, follow_up)

    def clear(self) -> QueueUpdate:
        """Empty both queues, and return what they held."""
        held = self.texts()
        if self:
            self.waiting = {"steer": [], "followUp": []}
            self._emit(self.texts())
        return held
