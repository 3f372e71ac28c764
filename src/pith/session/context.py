"""What the model sees of the active branch."""

from collections.abc import Iterable

from msgspec.structs import replace

from pith.session.entries import (
    BranchSummary,
    Compaction,
    ContextEdit,
    CustomMessageEntry,
    Entry,
    MessageEntry,
    ModelChange,
    Replacement,
    ThinkingLevelChange,
)
from pith.types.messages import (
    THINKING_LEVELS,
    AssistantMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    Message,
    SystemMessage,
    Text,
    ThinkingLevel,
    ToolResultMessage,
    UserMessage,
)
from pith.types.prompt import PromptState


class Context:
    """`entry_ids` is parallel to `messages`. Usage reported before `measured_from` is out of date."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.entry_ids: list[str] = []
        self.prompt = PromptState()
        self.model: tuple[str, str] | None = None
        self.thinking: ThinkingLevel | None = None
        self.measured_from = 0

    def add(self, entry: Entry) -> None:
        """Follow one more entry. A compaction or an edit takes a `rebuild` instead."""
        self._note_choice(entry)
        if message := message_of(entry):
            self._push(entry.id, message)

    def rebuild(self, compaction: Compaction | None, kept: list[Entry], newer: list[Entry]) -> None:
        """Start over from the latest compaction, the entries that it kept, and those that follow it."""
        # Encoders cache by identity, so a message that stays must stay the same object.
        before = {(id, type(m)): m for id, m in zip(self.entry_ids, self.messages, strict=True)}
        self.messages, self.entry_ids, self.prompt, self.measured_from = [], [], PromptState(), 0
        edits = {e.target_id: e.replacement for e in kept + newer if isinstance(e, ContextEdit)}

        def push(entry: Entry, message: Message | None) -> None:
            if message and entry.id in edits:
                message = _edited(message, edits[entry.id])
            if message:
                same = before.get((entry.id, type(message)))
                self._push(entry.id, same if same and same == message else message)

        if compaction:
            push(compaction, compaction.system_message)
            push(compaction, message_of(compaction))
            for entry in kept:
                if not isinstance(message := message_of(entry), SystemMessage | CompactionSummaryMessage):
                    push(entry, message)
            self.measured_from = len(self.messages)
        for entry in newer:
            push(entry, message_of(entry))
            if isinstance(entry, ContextEdit):
                self.measured_from = len(self.messages)

    def restore_choices(self, newest_first: Iterable[Entry], thinking_changes: Iterable[Entry]) -> None:
        """Find the model and the thinking level, reading no further back than is needed."""
        self.model = self.thinking = None
        for entry in newest_first:
            self._note_choice(entry)
            if self.model:
                break
        for entry in thinking_changes:
            self._note_choice(entry)

    def _push(self, entry_id: str, message: Message) -> None:
        self.messages.append(message)
        self.entry_ids.append(entry_id)
        if isinstance(message, SystemMessage):
            self.prompt.apply(message)

    def _note_choice(self, entry: Entry) -> None:
        match entry:
            case MessageEntry(message=AssistantMessage(provider=provider, model=model)) if provider and model:
                self.model = (provider, model)
            case ModelChange():
                self.model = (entry.provider, entry.model_id)
            case ThinkingLevelChange():
                self.thinking = next((each for each in THINKING_LEVELS if each == entry.thinking_level), None)


def message_of(entry: Entry) -> Message | None:
    """The message that an entry stands for, if any."""
    match entry:
        case MessageEntry():
            return entry.message
        case CustomMessageEntry():
            when = _milliseconds(entry)
            return CustomMessage(
                entry.custom_type, entry.content, entry.display, entry.details, timestamp=when
            )
        case BranchSummary() if entry.summary:
            return BranchSummaryMessage(entry.summary, entry.from_id, timestamp=_milliseconds(entry))
        case Compaction():
            return CompactionSummaryMessage(
                entry.summary, entry.tokens_before, timestamp=_milliseconds(entry)
            )
    return None


def _milliseconds(entry: Entry) -> int:
    from datetime import datetime

    try:
        return round(datetime.fromisoformat(entry.timestamp).timestamp() * 1000)
    except ValueError:
        return 0


def _edited(message: Message, replacement: Replacement | None) -> Message | None:
    if replacement is None:
        return None
    if isinstance(message, AssistantMessage | ToolResultMessage) and isinstance(replacement.content, str):
        return replace(message, content=[Text(replacement.content)])
    if isinstance(message, AssistantMessage | ToolResultMessage | UserMessage | CustomMessage):
        return replace(message, content=replacement.content)
    return message
