"""What passes a compaction without going through the model: the request, file lists and context files."""

from collections.abc import Sequence
from typing import Any

from pith.api import (
    Agent,
    AssistantMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Image,
    Message,
    PithError,
    Text,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from pith.api.summary import file_lines, touched_files
from pith.api.workspace import Mask, decode_text

_OPENING = "\n\n<carried-over>\n"
_IMAGES = "pith.request-images"
_MOST_CORRECTIONS = 20
_LARGEST_FILE = 256 * 1024


def request_indexes(messages: Sequence[Message]) -> list[int]:
    """The user's messages since the model last finished an answer: a request and its corrections.

    An earlier summary is among them if the request began before it.
    """
    found: list[int] = []
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, UserMessage | CompactionSummaryMessage) or _holds_images(message):
            found.insert(0, index)
        elif found and _is_answer(message):
            break
    return found


def _is_answer(message: Message) -> bool:
    return isinstance(message, AssistantMessage) and message.stop_reason == "stop"


def _holds_images(message: Message) -> bool:
    return isinstance(message, CustomMessage) and message.custom_type == _IMAGES


def images_again(messages: Sequence[Message], request: Sequence[int]) -> CustomMessage | None:
    """A summary is text, so the images of a request that is not yet answered follow it in a message."""
    contents = (getattr(messages[index], "content", ()) for index in request)
    images = [block for content in contents for block in content if isinstance(block, Image)]
    if not images or _is_answer(messages[-1]):
        return None
    return CustomMessage(_IMAGES, [Text("The images of the current request, again:"), *images], False)


def context_files(details: Any) -> list[str]:
    return _strings(details, "contextFiles")


def _strings(details: Any, key: str) -> list[str]:
    found = details.get(key) if isinstance(details, dict) else None
    return [text for text in found if isinstance(text, str)] if isinstance(found, list) else []


def detach(summary: str) -> str:
    return summary.partition(_OPENING)[0]


async def attach(
    agent: Agent, notes: str, old: Sequence[Message], ids: Sequence[str], asked: Sequence[int]
) -> tuple[str, dict[str, Any]]:
    """The whole summary of `old`, and its details for the next compaction. `asked` indexes the request."""
    details = {
        index: message.details
        if isinstance(message, ToolResultMessage)
        else getattr(agent.session.get(ids[index]), "details", None)
        for index, message in enumerate(old)
        if isinstance(message, ToolResultMessage) or hasattr(message, "summary")
    }
    request: list[str] = []
    for index in asked:
        message = old[index]
        if isinstance(message, UserMessage):
            request.append(text_of(message.content))
        else:
            request += _strings(details.get(index), "request")
    request = request[:1] + request[1:][-_MOST_CORRECTIONS:]
    files = touched_files(old, details.values())
    paths = dict.fromkeys(path for each in details.values() for path in context_files(each))
    rules = {path: text for path in paths if (text := await _read(agent, path))}
    parts = [
        *file_lines(files),
        *(f'<instructions from="{path}">\n{text.strip()}\n</instructions>' for path, text in rules.items()),
        *(["The user's current request, word for word:"] if request else []),
        *(f"<request>\n{text}\n</request>" for text in request),
    ]
    summary = notes + _OPENING + "\n".join(parts) + "\n</carried-over>" if parts else notes
    return summary, {**files, "contextFiles": list(rules), "request": request}


async def _read(agent: Agent, path: str) -> str | None:
    try:
        text = decode_text(await agent.workspace.read(path, 0, _LARGEST_FILE))
        return text and agent.state(Mask).text(text)
    except (OSError, PithError):
        return None  # It has been removed since, so its rules no longer hold.
