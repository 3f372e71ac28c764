"""Leaves out the images that a provider refuses, since every later request would carry them too."""

import re
from collections.abc import Sequence

from pith.api import (
    Agent,
    AssistantMessage,
    Content,
    CustomMessage,
    Image,
    Message,
    ModelRequest,
    ProviderError,
    Text,
    ToolResultMessage,
    UserMessage,
    replace,
)

_TOO_MUCH = r"(?i)too many images|too much media|(number of|maximum of \d+|at most \d+) image|payload size"
_ABOUT_IMAGES = r"(?i)image|\bvision\b|multi-?modal|media.type|mime.?type"
_REFUSED = "the provider refused it"
_NO_ROOM = "the request had grown too large"


class ImageTrial:
    """Images are left out on trial, and for good only if the request then succeeds."""

    def __init__(self, request: ModelRequest) -> None:
        self.request = request
        self._reasons: dict[Image, str] = {}

    def leave_out_more(self, error: ProviderError) -> bool:
        """Change `request` if fewer images could cure this error."""
        images = _images(self.request.messages)
        said = str(error).removeprefix(self.request.model.provider)
        lasting = error.kind in ("invalid", "overflow") or error.status == 500  # local servers' word for it
        suspects: list[Image] = []
        reason = _REFUSED
        if error.status == 413 or (lasting and re.search(_TOO_MUCH, said)):
            suspects, reason = images[: (len(images) + 1) // 2], _NO_ROOM
        elif lasting and re.search(_ABOUT_IMAGES, said) and "tokens" not in said:
            suspects = self._never_accepted() or images
        elif error.kind == "invalid" and error.status in (400, 415, 422):
            suspects = self._never_accepted()  # a gateway may not say what it disliked
        self._reasons |= dict.fromkeys(suspects, reason)
        if suspects:
            self.request = replace(self.request, messages=list(map(self._without, self.request.messages)))
        return bool(suspects)

    def make_lasting(self, agent: Agent) -> None:
        """Edit the model's context. The session file keeps the images."""
        if not self._reasons:
            return
        context = agent.session.context
        entries = zip(context.entry_ids, context.messages, strict=True)
        edits = {entry_id: self._noted(message) for entry_id, message in entries if self._affects(message)}
        agent.session.add_context_edits(edits)
        count = "an image" if len(self._reasons) == 1 else f"{len(self._reasons)} images"
        agent.ui.notify(f"The model no longer sees {count} that the provider would not take", "warning")

    def _never_accepted(self) -> list[Image]:
        """The images that came after this model's last good reply."""
        messages, model = self.request.messages, self.request.model
        replies = [
            index
            for index, message in enumerate(messages)
            if isinstance(message, AssistantMessage)
            and (message.provider, message.model) == (model.provider, model.id)
            and message.stop_reason not in ("error", "aborted")
        ]
        return _images(messages[max(replies, default=0) :])

    def _affects(self, message: Message) -> bool:
        return any(image in self._reasons for image in _images([message]))

    def _without(self, message: Message) -> Message:
        return replace(message, content=self._noted(message)) if self._affects(message) else message

    def _noted(self, message: Message) -> list[Content]:
        return [
            Text(f"[An image is left out here: {self._reasons[block]}.]")
            if isinstance(block, Image) and block in self._reasons
            else block
            for block in _content(message)
        ]


def _content(message: Message) -> list[Content]:
    if isinstance(message, UserMessage | ToolResultMessage | CustomMessage):
        return [] if isinstance(message.content, str) else message.content
    return []


def _images(messages: Sequence[Message]) -> list[Image]:
    return [block for message in messages for block in _content(message) if isinstance(block, Image)]
