"""The steps in which an assistant message arrives. `content_index` is the block's place in it."""

from pith.types.json import Record
from pith.types.messages import ToolUse


class StreamEvent(Record, frozen=True):
    content_index: int


class TextStart(StreamEvent, frozen=True, tag="text_start"): ...


class TextDelta(StreamEvent, frozen=True, tag="text_delta"):
    delta: str


class TextEnd(StreamEvent, frozen=True, tag="text_end"):
    content: str


class ThinkingStart(StreamEvent, frozen=True, tag="thinking_start"): ...


class ThinkingDelta(StreamEvent, frozen=True, tag="thinking_delta"):
    delta: str


class ThinkingEnd(StreamEvent, frozen=True, tag="thinking_end"):
    content: str


class ToolUseStart(StreamEvent, frozen=True, tag="toolcall_start"):
    id: str
    tool_name: str


class ToolUseDelta(StreamEvent, frozen=True, tag="toolcall_delta"):
    delta: str  # the next piece of the arguments' JSON


class ToolUseEnd(StreamEvent, frozen=True, tag="toolcall_end"):
    tool_call: ToolUse
