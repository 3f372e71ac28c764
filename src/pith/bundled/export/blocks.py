"""One entry as HTML. Whatever comes from the session passes through `escape` or `Markdown`."""

import html
import json
from collections.abc import Iterable, Mapping

from pith.api import (
    AssistantMessage,
    BashExecutionMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Image,
    SystemMessage,
    Text,
    Thinking,
    ToolResultMessage,
    ToolUse,
    UserMessage,
    text_of,
)
from pith.api.session import Entry, MessageEntry, ModelChange, ThinkingLevelChange, message_of
from pith.bundled.export.markdown import Markdown, escape

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_IN_THE_DIFF = ("content", "edits", "oldText", "newText")
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}


def ends_turn(entry: Entry) -> bool:
    """Whether results can no longer come for the calls made before this entry."""
    return isinstance(entry, MessageEntry) and isinstance(entry.message, UserMessage | AssistantMessage)


class Blocks:
    """A call is drawn together with its result, so it is held until that comes."""

    def __init__(self) -> None:
        self._calls: dict[str, ToolUse] = {}
        self._markdown = Markdown()

    def draw(self, entry: Entry) -> tuple[str, str] | None:
        """The entry's kind and content, or None if it is only bookkeeping."""
        match message := message_of(entry) or entry:
            case AssistantMessage():
                self._calls.update((call.id, call) for call in message.tool_uses)
                return "assistant", self._reply(message)
            case ToolResultMessage():
                call = self._calls.pop(message.tool_call_id, None) or ToolUse("", message.tool_name, {})
                return "tool", _tool_card(call, message)
            case UserMessage():
                text = escape(text_of(message.content))
                return "user", f'<div class="said">{text}</div>{_images(message.content)}'
            case BashExecutionMessage():
                state = "cancelled" if message.cancelled else f"exit {message.exit_code or 0}"
                body = _pre(message.command if "\n" in message.command else "") + _pre(message.output)
                return "tool", _fold("!", message.command, state, body, "failed" if message.exit_code else "")
            case CompactionSummaryMessage():
                note = f"from {message.tokens_before:,} tokens"
                return "summary", _fold("Compacted", "", note, self._prose(message.summary))
            case BranchSummaryMessage():
                return "summary", _fold("Summary of another branch", "", "", self._prose(message.summary))
            case CustomMessage() if message.display:
                body = self._prose(text_of(message.content)) + _images(message.content)
                return "summary", _fold(message.custom_type, "", "", body, opened=True)
            case SystemMessage():
                return "system", _system_card(message)
            case ModelChange():
                return "note", escape(f"Model: {message.provider}/{message.model_id}")
            case ThinkingLevelChange():
                return "note", escape(f"Thinking: {message.thinking_level}")
        return None

    def unanswered(self) -> str:
        """Give up waiting for results."""
        calls, self._calls = self._calls, {}
        return "".join(_tool_card(call, None) for call in calls.values())

    def _reply(self, message: AssistantMessage) -> str:
        parts = []
        for block in message.content:
            if isinstance(block, Text) and block.text.strip():
                parts.append(f'<div class="prose said">{self._markdown.render(block.text)}</div>')
            elif isinstance(block, Thinking) and block.thinking.strip():
                parts.append(_fold("Thinking", "", "", self._prose(block.thinking), "thinking"))
        if message.stop_reason in ("error", "aborted"):
            cause = "Interrupted" if message.stop_reason == "aborted" else message.error_message or "Failed"
            parts.append(f'<p class="failure said">{escape(cause)}</p>')
        return "".join(parts)

    def _prose(self, text: str) -> str:
        return f'<div class="prose">{self._markdown.render(text)}</div>'


def _tool_card(call: ToolUse, result: ToolResultMessage | None) -> str:
    arguments = dict(call.arguments)
    subject = arguments[key] if (key := call.subject_key) else ""
    if key and len(subject) < 60 and "\n" not in subject:  # the heading shows all of it
        del arguments[key]
    if result is None:
        return _fold(call.name, subject, "no result", _arguments(arguments), "failed")
    output = text_of(result.content)
    diff = result.details.get("diff") if isinstance(result.details, dict) else None
    if diff and isinstance(diff, str) and not result.is_error:
        signs = [line[:1] for line in diff.split("\n") if not line.startswith(("+++ ", "--- "))]
        note = f"+{signs.count('+')} −{signs.count('-')}"
        rest = {key: value for key, value in arguments.items() if key not in _IN_THE_DIFF}
        body = _arguments(rest) + _diff(diff) + _pre(output)
        return _fold(call.name, subject, note, body, opened=len(signs) <= 40)
    lines = output.rstrip("\n").count("\n") + 1
    note = "failed" if result.is_error else f"{lines:,} lines" if lines > 1 else ""
    body = _arguments(arguments) + _inner_calls(result) + _pre(output) + _images(result.content)
    return _fold(call.name, subject, note, body, "failed" if result.is_error else "")


def _inner_calls(result: ToolResultMessage) -> str:
    """What a sub-agent or a script called."""
    cards = []
    for call, succeeded in result.inner_calls:
        subject = call.arguments[call.subject_key] if call.subject_key else ""
        failed = "" if succeeded else "failed"
        cards.append(_fold(call.name, subject, failed, _arguments(call.arguments), failed))
    return "".join(cards)


def _system_card(message: SystemMessage) -> str:
    texts = [text_of(message.content), *message.sections.values()]
    tools = {tool.name: tool.description for tool in message.tools_added}
    tools |= {tool.name: "(removed)" for tool in message.tools_removed}
    body = _pre("\n\n".join(filter(None, texts))) + _arguments(tools)
    return _fold("System prompt", "", ", ".join(tools)[:60], body)


def _fold(name: str, subject: str, note: str, body: str, style: str = "", *, opened: bool = False) -> str:
    return (
        f'<details class="{style}"{" open" if opened else ""}><summary><b>{escape(name)}</b>'
        f" <code>{escape(subject[:200])}</code> <i>{escape(note)}</i></summary>{body}</details>"
    )


def _pre(text: str) -> str:
    return f"<pre>\n{escape(text)}</pre>" if text else ""  # HTML drops the first line end


def _arguments(arguments: Mapping[str, object]) -> str:
    rows = []
    for key, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        rows.append(f"<dt>{escape(key)}</dt><dd>{escape(text)}</dd>")
    return f"<dl>{''.join(rows)}</dl>" if rows else ""


def _diff(diff: str) -> str:
    lines = diff.rstrip("\n").split("\n")
    rows = (f'<span class="{_DIFF_CLASSES.get(line[:1], "")}">{escape(line)}\n</span>' for line in lines)
    return f'<pre class="diff">{"".join(rows)}</pre>'


def _images(content: str | Iterable[Text | Image]) -> str:
    return "".join(
        f'<img alt="Attached image" src="data:{block.mime_type};base64,{html.escape(block.data)}">'
        for block in (() if isinstance(content, str) else content)
        if isinstance(block, Image) and block.mime_type in _IMAGE_TYPES
    )
