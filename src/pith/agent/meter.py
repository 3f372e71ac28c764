"""The size of the context in tokens, at a flat cost per turn."""

from pith.llm import estimate_tokens
from pith.session import Session
from pith.types.messages import AssistantMessage, Message


class Meter:
    """The provider's latest count, plus an estimate for the messages since."""

    def __init__(self) -> None:
        self._counted = 0
        self._last: Message | None = None
        self._measured_from = 0
        self._tokens = 0

    def read(self, session: Session) -> int:
        messages, measured_from = session.context.messages, session.context.measured_from
        only_grew = 0 < self._counted <= len(messages) and messages[self._counted - 1] is self._last
        if not only_grew or measured_from != self._measured_from:
            self._counted = self._tokens = 0
        for index in range(self._counted, len(messages)):
            message = self._last = messages[index]
            if not isinstance(message, AssistantMessage):
                self._tokens += estimate_tokens(message)
            elif message.stop_reason != "error":
                usage = message.usage
                if index >= measured_from and usage.prompt_tokens and message.stop_reason != "aborted":
                    self._tokens = usage.prompt_tokens + usage.output
                else:
                    self._tokens += estimate_tokens(message)
        self._counted, self._measured_from = len(messages), measured_from
        return self._tokens
