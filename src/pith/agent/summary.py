"""Having the model summarise messages, in requests that always fit its window."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pith.agent.agent import Agent
from pith.types.errors import PithError, ProviderError
from pith.types.json import encode
from pith.types.messages import (
    AssistantMessage,
    BashExecutionMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from pith.types.usage import Usage

_REPLY_TOKENS = 8192
_BYTES_PER_TOKEN = 2.5  # low even for code; if the provider still finds it too long, we halve it
_SMALLEST_PART = 500
_MOST_PARTS = 8
_EXCERPT = 1500
_FILES_LISTED = 200
_FILE_LISTS = {"readFiles": "read", "modifiedFiles": "changed"}
_FILE_TOOLS = {"read": "readFiles", "edit": "modifiedFiles", "write": "modifiedFiles"}


async def summarize(
    agent: Agent, messages: Sequence[Message], instructions: str, purpose: str
) -> tuple[str, Usage]:
    """A transcript too long for one request goes in parts, each with the notes made so far."""
    model = agent.require_model()
    reply_tokens = min(_REPLY_TOKENS, model.max_tokens, model.context_window // 4)
    room = int((model.context_window - reply_tokens) * _BYTES_PER_TOKEN) - len(
        instructions.encode(errors="replace")
    )
    if room < 2 * _SMALLEST_PART:
        raise PithError(f"The instructions are too long for the window of {model.key}")
    rest = _without_middle("\n\n".join(filter(None, map(_spoken, messages))).encode(errors="replace"), room)
    notes, usage = "", Usage()
    while rest:
        earlier = notes.encode(errors="replace")[: room // 2].decode(errors="ignore")
        opening = f"<notes-so-far>\n{earlier}\n</notes-so-far>\n" if earlier else ""
        part = rest[: room - len(opening.encode())]
        text = f"{opening}<transcript>\n{part.decode(errors='ignore')}\n</transcript>"
        try:
            reply = await agent.ask_model(instructions, text, purpose=purpose, max_tokens=reply_tokens)
        except ProviderError as error:
            room = len(text.encode()) // 2
            if error.kind == "overflow" and room > _SMALLEST_PART:
                continue
            raise
        if reply.stop_reason == "length" or not reply.text.strip():
            raise PithError("The model's summary was " + ("cut off" if reply.text.strip() else "empty"))
        notes, usage, rest = reply.text.strip(), usage + reply.usage, rest[len(part) :]
    return notes, usage


def _without_middle(transcript: bytes, room: int) -> bytes:
    """Bounds the cost. The start holds the goal and any earlier summary; the end, the work's state."""
    if len(transcript) <= room * _MOST_PARTS:
        return transcript
    return transcript[:room] + b"\n[...]\n" + transcript[-room * (_MOST_PARTS - 1) :]


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else f"{text[: _EXCERPT // 2]}\n[...]\n{text[-_EXCERPT // 2 :]}"


def _spoken(message: Message) -> str:
    match message:
        case UserMessage() | CustomMessage():
            return f"[user] {text_of(message.content)}"
        case AssistantMessage() if message.stop_reason != "error":
            calls = [
                f"[call] {use.name} {_excerpt(encode(use.arguments).decode())}" for use in message.tool_uses
            ]
            return "\n".join([f"[model] {message.text}", *calls] if message.text else calls)
        case ToolResultMessage():
            return f"[{'error' if message.is_error else 'result'}] {_excerpt(text_of(message.content))}"
        case BashExecutionMessage() if not message.exclude_from_context:
            return f"[user ran] {message.command}\n{_excerpt(message.output)}"
        case BranchSummaryMessage() | CompactionSummaryMessage():
            return f"[earlier summary] {message.summary}"
    return ""


def touched_files(messages: Sequence[Message], earlier: Iterable[Any] = ()) -> dict[str, list[str]]:
    """The latest files read and changed, as Pi keeps them. `earlier` holds older summaries' details."""
    found: dict[str, dict[str, None]] = {key: {} for key in _FILE_LISTS}
    for details in earlier:
        for key, paths in found.items():
            if isinstance(details, dict) and isinstance(details.get(key), list):
                paths.update(dict.fromkeys(map(str, details[key])))
    for name, arguments in _successful_calls(messages):
        if name in _FILE_TOOLS and isinstance(path := arguments.get("path"), str):
            found[_FILE_TOOLS[name]].pop(path, None)
            found[_FILE_TOOLS[name]][path] = None
    changed = list(found["modifiedFiles"])
    read = [path for path in found["readFiles"] if path not in found["modifiedFiles"]]
    return {"readFiles": read[-_FILES_LISTED:], "modifiedFiles": changed[-_FILES_LISTED:]}


def _successful_calls(messages: Sequence[Message]) -> Iterator[tuple[str, dict[str, Any]]]:
    arguments: dict[str, dict[str, Any]] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            arguments = {use.id: use.arguments for use in message.tool_uses}
        elif isinstance(message, ToolResultMessage):
            if not message.is_error:
                yield message.tool_name, arguments.get(message.tool_call_id, {})
            yield from ((use.name, use.arguments) for use, succeeded in message.inner_calls if succeeded)


def file_lines(files: dict[str, list[str]]) -> list[str]:
    return [f"Files {how}: {', '.join(files[key])}" for key, how in _FILE_LISTS.items() if files[key]]
