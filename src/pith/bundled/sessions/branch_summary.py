"""Summarising the branch that a move leaves behind."""

from collections.abc import Sequence

from pith.api import (
    Agent,
    AssistantMessage,
    BashExecutionMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    PithError,
    ProviderError,
    Record,
    ToolResultMessage,
    Usage,
    UserMessage,
    text_of,
)
from pith.api.session import BranchSummary, Entry, MessageEntry, Session, message_of
from pith.bundled.sessions.outline import call_line

_INSTRUCTIONS = """\
The transcript is a line of work that the user is leaving, to try another way from an earlier point.
Do not continue it. Write notes for whoever takes over: what was wanted, what was tried, what worked,
what failed and why, and what has been changed on disk. Keep exact paths, names and errors. Be brief."""
_REPLY_TOKENS = 2048
_BYTES_PER_TOKEN = 2.5  # low even for code; if the provider still says that it is too long, we halve it
_RESULT_CHARACTERS = 1500
_FILES_LISTED = 200
_FILE_LISTS = {"readFiles": "read", "modifiedFiles": "changed"}
_FILE_TOOLS = {"read": "readFiles", "edit": "modifiedFiles", "write": "modifiedFiles"}


class Summary(Record, frozen=True):
    text: str
    files: dict[str, list[str]]
    usage: Usage


def left_behind(session: Session, leaf_id: str | None) -> Sequence[Entry]:
    """The entries of the active branch that the branch ending at `leaf_id` lacks."""
    shared = set(session.branch_ids(leaf_id)) if leaf_id else set()
    return session.branch()[len(shared.intersection(session.branch_ids())) :]


async def summarize_branch(agent: Agent, leaf_id: str | None, focus: str | None) -> Summary | None:
    """None if nothing was said there. The newest messages that fit the model's window are used."""
    entries, model = left_behind(agent.session, leaf_id), agent.require_model()
    instructions = f"{_INSTRUCTIONS}\nAbove all: {focus}" if focus else _INSTRUCTIONS
    window = model.context_window
    reply_tokens = min(_REPLY_TOKENS, model.max_tokens, window // 4)
    reserved = max(min(agent.config.settings.branch_summary.reserve_tokens, window // 2), reply_tokens)
    room = int((window - reserved) * _BYTES_PER_TOKEN) - len(instructions.encode(errors="replace"))
    if room <= 0:
        raise PithError(f"The focus is too long for the window of {model.key}")
    agent.ui.progress("branch-summary", "Summarizing the branch")
    try:
        while transcript := _transcript(entries, room):
            try:
                reply = await agent.ask_model(
                    instructions, transcript, purpose="branchSummary", max_tokens=reply_tokens
                )
            except ProviderError as error:
                room = len(transcript.encode()) // 2
                if error.kind == "overflow" and room > 500:
                    continue
                raise
            if not reply.text.strip():
                raise PithError("The model gave no summary, so the session has not moved")
            files = _files(entries)
            lists = [
                f"Files {how}: {', '.join(files[key])}" for key, how in _FILE_LISTS.items() if files[key]
            ]
            return Summary("\n\n".join([reply.text.strip(), *lists]), files, reply.usage)
    finally:
        agent.ui.progress("branch-summary", None)
    return None


def _transcript(entries: Sequence[Entry], room: int) -> str:
    parts = []
    for entry in reversed(entries):
        if part := _spoken(message_of(entry)).encode(errors="replace"):
            parts.append(part[:room].decode(errors="ignore"))
            room -= len(part) + 2
            if room <= 0:
                break
    return "\n\n".join(reversed(parts))


def _spoken(message: Message | None) -> str:
    match message:
        case UserMessage() | CustomMessage():
            return f"[user] {text_of(message.content)}"
        case AssistantMessage():
            return "\n".join(
                [f"[model] {message.text}", *(f"[call] {call_line(c)}" for c in message.tool_uses)]
            )
        case ToolResultMessage():
            text = text_of(message.content)[:_RESULT_CHARACTERS]
            return f"[{'error' if message.is_error else 'result'}] {text}"
        case BashExecutionMessage() if not message.exclude_from_context:
            return f"[user ran] {message.command}\n{message.output[:_RESULT_CHARACTERS]}"
        case BranchSummaryMessage() | CompactionSummaryMessage():
            return f"[earlier summary] {message.summary}"
    return ""


def _files(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """The paths that the branch touched, in the shape that Pi keeps them."""
    found: dict[str, set[str]] = {key: set() for key in _FILE_LISTS}
    for entry in entries:
        if isinstance(entry, BranchSummary) and isinstance(entry.details, dict):
            for key, paths in found.items():
                if isinstance(earlier := entry.details.get(key), list):
                    paths.update(map(str, earlier))
        elif isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage):
            for call in entry.message.tool_uses:
                if call.name in _FILE_TOOLS and isinstance(path := call.arguments.get("path"), str):
                    found[_FILE_TOOLS[call.name]].add(path)
    found["readFiles"] -= found["modifiedFiles"]
    return {key: sorted(paths)[:_FILES_LISTED] for key, paths in found.items()}
