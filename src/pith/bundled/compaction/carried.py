"""What passes a compaction without going through the model: the request, file lists and context files."""

from collections.abc import Sequence
from typing import Any

from pith.api import (
    Agent,
    AssistantMessage,
    CompactionSummaryMessage,
    Message,
    PithError,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from pith.api.summary import file_lines, touched_files
from pith.api.workspace import Mask, decode_text

_OPENING = "\n\n<carried-over>\n"
_MOST_CORRECTIONS = 20
_LARGEST_FILE = 256 * 1024


def request_indexes(messages: Sequence[Message]) -> list[int]:
    """The user's messages since the model last finished an answer: a request and its corrections.

    An earlier summary is among them if the request began before it.
    """
    found: list[int] = []
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, UserMessage | CompactionSummaryMessage):
            found.insert(0, index)
        elif found and isinstance(message, AssistantMessage) and message.stop_reason == "stop":
            break
    return found


def context_files(details: Any) -> list[str]:
    return _strings(details, "contextFiles")


def _strings(details: Any, key: str) -> list[str]:
    found = details.get(key) if isinstance(details, dict) else None
    return [text for text in found if isinstance(text, str)] if isinstance(found, list) else []


def detach(summary: str) -> str:
    return summary.partition(_OPENING)[0]


async def attach(
    agent: Agent, notes: str, messages: Sequence[Message], ids: Sequence[str], cut: int
) -> tuple[str, dict[str, Any]]:
    """The whole summary of the messages before `cut`, and its details for the next compaction."""
    old = messages[:cut]
    details = {
        index: message.details
        if isinstance(message, ToolResultMessage)
        else getattr(agent.session.get(ids[index]), "details", None)
        for index, message in enumerate(old)
        if isinstance(message, ToolResultMessage) or hasattr(message, "summary")
    }
    request: list[str] = []
    for index in request_indexes(messages):
        message = messages[index]
        if index < cut and isinstance(message, UserMessage):
            request.append(text_of(message.content))
        elif index < cut:
            request += _strings(details[index], "request")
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
