"""The session tree as rows of text."""

import asyncio
from typing import Literal

from pith.api import (
    AssistantMessage,
    BashExecutionMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Record,
    SystemMessage,
    ToolResultMessage,
    ToolUse,
    UserMessage,
    printable,
    replace,
    text_of,
)
from pith.api.session import (
    CustomEntry,
    Entry,
    Label,
    ModelChange,
    Node,
    Session,
    ThinkingLevelChange,
    message_of,
)

Filter = Literal["default", "no-tools", "user-only", "labeled-only", "all"]
Kind = Literal["user", "talk", "tool", "bookkeeping"]

_SHOWN: dict[Filter, tuple[Kind, ...]] = {
    "default": ("user", "talk", "tool"),
    "no-tools": ("user", "talk"),
    "user-only": ("user",),
    "labeled-only": (),
    "all": ("user", "talk", "tool", "bookkeeping"),
}
_DEEPEST = 36  # columns of indentation
_SLICE = 200  # entries read before keys and painting get a turn


class Row(Record, frozen=True):
    """`current` marks the row at, or nearest above, the place where the conversation goes on."""

    id: str
    indent: str
    text: str
    label: str | None
    active: bool
    current: bool

    @property
    def caption(self) -> str:
        return f"[{self.label}] {self.text}" if self.label else self.text

    def __str__(self) -> str:
        return f"{self.indent}{'• ' if self.active else '  '}{self.caption}"


class Outline:
    """Reads each entry once, however often the filter changes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._captions: dict[str, tuple[Kind, str]] = {}
        self._calls: dict[str, str] = {}

    async def rows(self, filter: Filter) -> list[Row]:
        """Only a fork indents, so a long chain stays flat. The active branch comes last."""
        branch = self._session.branch_ids()
        active = set(branch)
        children = await self._visible(filter, active)
        current = next((id for id in reversed(branch) if id in children), None)
        rows = []
        waiting = _indented(children[None], "")
        while waiting:
            node, own, below = waiting.pop()
            text, label = self._captions[node.id][1], _label_line(node.label)
            rows.append(Row(node.id, own[-_DEEPEST:], text, label, node.id in active, node.id == current))
            waiting += _indented(children[node.id], below)
        return rows

    def latest(self, filter: Filter) -> list[Row]:
        """The end of the active branch, without its forks. It takes no longer in a long session."""
        # Another outline, so that the caption of a result whose call is cut off is not kept.
        labels, reader, rows = self._session.labels(), Outline(self._session), []
        for entry in self._session.branch()[-_SLICE:]:
            (kind, text), label = reader._caption(entry), labels.get(entry.id)
            if _shows(filter, kind, label):
                rows.append(Row(entry.id, "", text, _label_line(label), active=True, current=False))
        return rows[:-1] + [replace(row, current=True) for row in rows[-1:]]

    async def _visible(self, filter: Filter, active: set[str]) -> dict[str | None, list[Node]]:
        """The children that each shown node has once the others are taken out."""
        children: dict[str | None, list[Node]] = {None: []}
        waiting: list[tuple[Node, str | None]] = [(root, None) for root in reversed(self._session.tree())]
        while waiting:
            node, above = waiting.pop()
            if node.id not in self._captions:
                self._captions[node.id] = self._caption(node.entry)
                if len(self._captions) % _SLICE == 0:
                    await asyncio.sleep(0)
            if _shows(filter, self._captions[node.id][0], node.label):
                children[above].append(node)
                children[above := node.id] = []
            waiting += ((child, above) for child in reversed(node.children))
        for siblings in children.values():
            siblings.sort(key=lambda node: node.id in active)
        return children

    def _caption(self, entry: Entry) -> tuple[Kind, str]:
        match message := message_of(entry) or entry:
            case UserMessage():
                return "user", "you: " + (one_line(text_of(message.content)) or "(image)")
            case AssistantMessage():
                self._calls.update((call.id, _call_line(call)) for call in message.tool_uses)
                text = one_line(message.text)
                if not text and message.stop_reason in ("error", "aborted"):
                    text = f"({one_line(message.error_message or message.stop_reason)})"
                return ("talk", f"model: {text}") if text else ("bookkeeping", "model: (tool calls)")
            case ToolResultMessage():
                call = self._calls.pop(message.tool_call_id, None) or one_line(message.tool_name)
                return "tool", f"  {call}{' (failed)' if message.is_error else ''}"
            case BashExecutionMessage():
                return "talk", "! " + one_line(message.command)
            case CompactionSummaryMessage():
                return "talk", f"(compacted from {message.tokens_before:,} tokens)"
            case BranchSummaryMessage():
                return "talk", "summary: " + one_line(message.summary)
            case CustomMessage():
                text = one_line(f"{message.custom_type}: {text_of(message.content)}")
                return "talk" if message.display else "bookkeeping", text
            case SystemMessage():
                note = "system prompt"
            case ModelChange():
                note = f"model {message.provider}/{message.model_id}"
            case ThinkingLevelChange():
                note = f"thinking {message.thinking_level}"
            case CustomEntry():
                note = message.custom_type
            case _:
                note = str(entry.__struct_config__.tag or getattr(entry, "type", ""))
        return "bookkeeping", f"({one_line(note)})"


def _shows(filter: Filter, kind: Kind, label: Label | None) -> bool:
    return kind in _SHOWN[filter] or (label is not None and filter != "user-only")


def _label_line(label: Label | None) -> str | None:
    return one_line(label.label or "") if label else None


def _indented(siblings: list[Node], indent: str) -> list[tuple[Node, str, str]]:
    """Last first, each with its own indentation and that of its descendants."""
    if len(siblings) < 2:
        return [(node, indent, indent) for node in siblings]
    others = [(node, indent + "├─ ", indent + "│  ") for node in reversed(siblings[:-1])]
    return [(siblings[-1], indent + "└─ ", indent + "   "), *others]


def _call_line(call: ToolUse) -> str:
    first = next((value for value in call.arguments.values() if isinstance(value, str)), "")
    return one_line(f"{call.name} {call.arguments[call.subject_key] if call.subject_key else first}")


def one_line(text: str, limit: int = 120) -> str:
    line = printable(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"
