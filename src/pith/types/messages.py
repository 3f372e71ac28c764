"""Content blocks and messages, in the JSON shape of Pi's sessions and protocols."""

import time
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import field

from pith.types.json import Record
from pith.types.usage import Usage

ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
THINKING_LEVELS: tuple[ThinkingLevel, ...] = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
StopReason = Literal["pending", "stop", "length", "toolUse", "error", "aborted", "deferred"]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Text(Record, frozen=True, tag="text"):
    text: str
    text_signature: str | None = None


class Image(Record, frozen=True, tag="image"):
    data: str  # base64
    mime_type: str


class Thinking(Record, frozen=True, tag="thinking"):
    thinking: str
    thinking_signature: str | None = None
    redacted: bool = False


class ToolUse(Record, frozen=True, tag="toolCall"):
    """A model's request for a tool call."""

    id: str
    name: str
    arguments: dict[str, Any]
    thought_signature: str | None = None
    namespace: str | None = None

    @property
    def subject_key(self) -> str | None:
        """The argument that best says what the call is about."""
        keys = ("command", "pattern", "query", "task", "prompt", "path")
        return next((key for key in keys if isinstance(self.arguments.get(key), str)), None)


Content = Text | Image
Block = Text | Thinking | ToolUse


def text_of(content: str | Iterable[Content | Block]) -> str:
    """The text blocks of some content, joined by newlines."""
    if isinstance(content, str):
        return content
    return "\n".join(block.text for block in content if isinstance(block, Text))


class ToolSpec(Record, frozen=True):
    """A tool as the model sees it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolName(Record, frozen=True):
    name: str


class _Message(Record, frozen=True, tag_field="role", kw_only=True):
    timestamp: int = field(default_factory=now_ms)


class SystemMessage(_Message, frozen=True, tag="system"):
    """The first one declares the prompt and tools; later ones patch them, a `None` section removing it."""

    content: str | list[Text] = field(default_factory=str)
    sections: dict[str, str | None] = {}
    tools_added: list[ToolSpec] = []
    tools_removed: list[ToolName] = []


class UserMessage(_Message, frozen=True, tag="user"):
    content: str | list[Content]


class AssistantMessage(_Message, frozen=True, tag="assistant"):
    content: list[Block]
    api: str = field(default_factory=str)
    provider: str = field(default_factory=str)
    model: str = field(default_factory=str)
    usage: Usage = field(default_factory=Usage)
    stop_reason: StopReason = field(default_factory=lambda: "stop")
    error_message: str | None = None
    raw_stop_reason: str | None = None
    response_id: str | None = None
    response_model: str | None = None
    thinking_level: str | None = None

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def tool_uses(self) -> list[ToolUse]:
        return [block for block in self.content if isinstance(block, ToolUse)]


class ToolResult(Record, frozen=True):
    """`content` is for the model and `details` for display. `usage` is model work that the tool did."""

    content: list[Content]
    details: Any = None
    is_error: bool = False
    usage: Usage | None = None
    structured_content: Any = None  # for callers that are programs; never stored

    @property
    def text(self) -> str:
        return text_of(self.content)


class ToolResultMessage(_Message, frozen=True, tag="toolResult"):
    tool_call_id: str
    tool_name: str
    content: list[Content]
    is_error: bool = field(default_factory=bool)
    details: Any = None
    usage: Usage | None = None
    nested_calls: Any = None
    duration_ms: int | None = None

    @property
    def inner_calls(self) -> list[tuple[ToolUse, bool]]:
        """The calls that the tool made, each with whether it succeeded."""
        records = self.nested_calls.get("calls") if isinstance(self.nested_calls, dict) else None
        calls = []
        for record in records if isinstance(records, list) else ():
            if isinstance(record, dict):
                given = record.get("arguments")
                use = ToolUse(
                    str(record.get("id")), str(record.get("name")), given if isinstance(given, dict) else {}
                )
                calls.append((use, record.get("status") == "ok"))
        return calls


class BashExecutionMessage(_Message, frozen=True, tag="bashExecution"):
    """A command that the user ran, not the model."""

    command: str
    output: str
    exit_code: int | None = None
    cancelled: bool = field(default_factory=bool)
    truncated: bool = field(default_factory=bool)
    full_output_path: str | None = None
    exclude_from_context: bool = False

    def __str__(self) -> str:
        ending = "(cancelled)" if self.cancelled else f"Exit code {self.exit_code}" if self.exit_code else ""
        return "\n".join(filter(None, [self.output.rstrip("\n"), ending]))


class CustomMessage(_Message, frozen=True, tag="custom"):
    """An extension's message. The model gets `content` as if from the user."""

    custom_type: str
    content: str | list[Content]
    display: bool = field(default_factory=bool)
    details: Any = None


class BranchSummaryMessage(_Message, frozen=True, tag="branchSummary"):
    summary: str
    from_id: str | None = None


class CompactionSummaryMessage(_Message, frozen=True, tag="compactionSummary"):
    summary: str
    tokens_before: int = field(default_factory=int)


Message = (
    SystemMessage
    | UserMessage
    | AssistantMessage
    | ToolResultMessage
    | BashExecutionMessage
    | CustomMessage
    | BranchSummaryMessage
    | CompactionSummaryMessage
)
