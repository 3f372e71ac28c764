"""What an agent reports as it works. The JSON of an `Event` is a record of `--mode json` and RPC."""

from typing import Any, Literal

from pith.types.json import Record
from pith.types.messages import AssistantMessage, Message, ThinkingLevel, ToolResult, ToolResultMessage
from pith.types.stream import StreamEvent
from pith.types.usage import Usage

CompactionReason = Literal["manual", "threshold", "overflow"]
StartReason = Literal["startup", "reload", "new", "resume", "fork", "tree"]


class Event(Record, frozen=True): ...


class AgentStart(Event, frozen=True, tag="agent_start"): ...


class AgentEnd(Event, frozen=True, tag="agent_end"):
    messages: list[Message]
    will_retry: bool


class AgentSettled(Event, frozen=True, tag="agent_settled"):
    """The agent is idle again. `error` is why the run failed, if it did."""

    aborted: bool
    error: str | None = None


class TurnStart(Event, frozen=True, tag="turn_start"): ...


class TurnEnd(Event, frozen=True, tag="turn_end"):
    message: AssistantMessage
    tool_results: list[ToolResultMessage]


class MessageStart(Event, frozen=True, tag="message_start"):
    message: Message


class MessageUpdate(Event, frozen=True, tag="message_update"):
    usage: Usage
    assistant_message_event: StreamEvent


class MessageEnd(Event, frozen=True, tag="message_end"):
    message: Message


class ToolExecutionStart(Event, frozen=True, tag="tool_execution_start"):
    tool_call_id: str
    tool_name: str
    args: dict[str, Any]
    parent_tool_call_id: str | None = None  # set when a tool made the call


class ToolExecutionUpdate(Event, frozen=True, tag="tool_execution_update"):
    tool_call_id: str
    tool_name: str
    args: dict[str, Any]
    partial_result: ToolResult  # replaces the previous one
    parent_tool_call_id: str | None = None


class ToolExecutionEnd(Event, frozen=True, tag="tool_execution_end"):
    tool_call_id: str
    tool_name: str
    result: ToolResult
    is_error: bool
    duration_ms: int | None = None
    parent_tool_call_id: str | None = None


class BashExecutionUpdate(Event, frozen=True, tag="bash_execution_update"):
    """More output from a command that the user ran."""

    delta: str
    id: str | None = None


class QueueUpdate(Event, frozen=True, tag="queue_update"):
    steering: list[str]
    follow_up: list[str]


class EntryAppended(Event, frozen=True, tag="entry_appended"):
    entry: Any


class SessionInfoChanged(Event, frozen=True, tag="session_info_changed"):
    name: str | None = None


class ThinkingLevelChanged(Event, frozen=True, tag="thinking_level_changed"):
    level: ThinkingLevel


class CompactionResult(Record, frozen=True):
    summary: str
    first_kept_entry_id: str
    tokens_before: int
    estimated_tokens_after: int
    usage: Usage | None = None
    details: Any = None

    def __str__(self) -> str:
        return f"Compacted from {self.tokens_before:,} to about {self.estimated_tokens_after:,} tokens"


class CompactionStart(Event, frozen=True, tag="compaction_start"):
    reason: CompactionReason


class CompactionEnd(Event, frozen=True, tag="compaction_end"):
    reason: CompactionReason
    aborted: bool
    will_retry: bool
    result: CompactionResult | None = None
    error_message: str | None = None


class _RetryScheduled(Event, frozen=True):
    attempt: int
    max_attempts: int
    delay_ms: int
    error_message: str


class AutoRetryStart(_RetryScheduled, frozen=True, tag="auto_retry_start"): ...


class AutoRetryEnd(Event, frozen=True, tag="auto_retry_end"):
    success: bool
    attempt: int
    final_error: str | None = None


class SummarizationRetryScheduled(_RetryScheduled, frozen=True, tag="summarization_retry_scheduled"): ...


class SummarizationRetryAttemptStart(Event, frozen=True, tag="summarization_retry_attempt_start"):
    source: str
    reason: CompactionReason | None = None


class SummarizationRetryFinished(Event, frozen=True, tag="summarization_retry_finished"): ...


class ExtensionError(Event, frozen=True, tag="extension_error"):
    extension_path: str
    event: str
    error: str


class CommandResult(Event, frozen=True, tag="command_result"):
    """What a slash command returned, and the same as plain text."""

    command: str
    text: str
    data: Any


class LocalEvent(Event, frozen=True):
    """Seen by extensions and in-process interfaces, but never written to a protocol stream."""


class SessionStart(LocalEvent, frozen=True):
    """The agent is on another branch or session, or has just loaded: rebuild state that follows it."""

    reason: StartReason


class ModelChanged(LocalEvent, frozen=True): ...


class Shutdown(LocalEvent, frozen=True):
    """The agent is closing or about to reload its extensions: release what you hold."""
