"""Leaves out what a provider refuses in the history, since every later request would carry it too."""

import re
from collections.abc import Sequence

from pith.api import (
    Agent,
    AssistantMessage,
    Block,
    Content,
    CustomMessage,
    Image,
    Message,
    ModelRequest,
    ProviderError,
    Text,
    Thinking,
    ToolResultMessage,
    UserMessage,
    replace,
)

_TOO_MUCH = r"(?i)too many images|too much media|(number of|maximum of \d+|at most \d+) image|payload size"
_ABOUT_IMAGES = r"(?i)image|\bvision\b|multi-?modal|media.type|mime.?type"
_ABOUT_THINKING = (
    r"(?i)signature.{0,20}thinking|(thought|thinking).signature|thinking`? blocks?\b|encrypted.content"
    r"|item\b.{0,90}\brs_|'reasoning' item"
)
_REFUSED = "the provider refused it"
_NO_ROOM = "the request had grown too large"


class Trial:
    """Images and signed thinking are left out on trial, and for good only if the request then succeeds."""

    def __init__(self, request: ModelRequest) -> None:
        self.request = request
        self._image_reasons: dict[Image, str] = {}
        self._without_thinking = False

    def leave_out_more(self, error: ProviderError) -> bool:
        """Change `request` if less of the history could cure this error."""
        if error.kind == "invalid" and re.search(_ABOUT_THINKING, str(error)):
            self._without_thinking = True
        else:
            self._suspect_images(error)
        before = list(self.request.messages)
        self.request = replace(self.request, messages=list(map(self._edited, before)))
        return self.request.messages != before

    def make_lasting(self, agent: Agent) -> None:
        """Edit the model's context. The session file keeps everything."""
        context = agent.session.context
        edits = {
            entry_id: _blocks(edited)
            for entry_id, message in zip(context.entry_ids, context.messages, strict=True)
            if (edited := self._edited(message)) is not message
        }
        if not edits:
            return
        agent.session.add_context_edits(edits)
        lost = ["its earlier thinking"] if self._without_thinking else []
        if count := len(self._image_reasons):
            lost.append("an image" if count == 1 else f"{count} images")
        agent.ui.notify(
            f"The model no longer sees {' and '.join(lost)}, which the provider would not take", "warning"
        )

    def _suspect_images(self, error: ProviderError) -> None:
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
        self._image_reasons |= dict.fromkeys(suspects, reason)

    def _never_accepted(self) -> list[Image]:
        """The images that came after this model's last good reply."""
        messages = self.request.messages
        replies = [index for index, message in enumerate(messages) if self._is_own_reply(message)]
        return _images(messages[max(replies, default=0) :])

    def _is_own_reply(self, message: Message) -> bool:
        model = self.request.model
        return (
            isinstance(message, AssistantMessage)
            and (message.provider, message.model) == (model.provider, model.id)
            and message.stop_reason not in ("error", "aborted")
        )

    def _edited(self, message: Message) -> Message:
        unsign = self._without_thinking and self._is_own_reply(message)
        blocks = _blocks(message)
        edited = list(map(_unsigned if unsign else self._noted, blocks))
        return message if edited == blocks else replace(message, content=edited)

    def _noted(self, block: Block | Content) -> Block | Content:
        reason = self._image_reasons.get(block) if isinstance(block, Image) else None
        return Text(f"[An image is left out here: {reason}.]") if reason else block


def _unsigned(block: Block | Content) -> Block | Content:
    if isinstance(block, Thinking):
        return Thinking("")  # No API is sent this, and Responses then omits the ids that were paired with it.
    if isinstance(block, Text):
        return Text(block.text)
    return block if isinstance(block, Image) else replace(block, thought_signature=None)


def _blocks(message: Message) -> Sequence[Block | Content]:
    if isinstance(message, UserMessage | AssistantMessage | ToolResultMessage | CustomMessage):
        return [] if isinstance(message.content, str) else message.content
    return []


def _images(messages: Sequence[Message]) -> list[Image]:
    return [block for message in messages for block in _blocks(message) if isinstance(block, Image)]
