"""An assistant message while it arrives. Decoders write to it, and it records the events."""

import os
from typing import Any, Literal

from pith.llm.arguments import parse_arguments, parse_partial
from pith.llm.model import Model
from pith.llm.tokens import price
from pith.types import stream
from pith.types.errors import ProviderError
from pith.types.messages import AssistantMessage, Block, StopReason, Text, Thinking, ToolUse, now_ms
from pith.types.usage import Usage

Kind = Literal["text", "thinking", "call"]
_DELTAS: dict[Kind, type[stream.TextDelta | stream.ThinkingDelta | stream.ToolUseDelta]] = {
    "text": stream.TextDelta,
    "thinking": stream.ThinkingDelta,
    "call": stream.ToolUseDelta,
}
_FULL_WINDOW = 0.99


class Part:
    """One block in the making. `id`, `name`, `namespace` and `arguments` are a call's."""

    def __init__(self, kind: Kind, index: int) -> None:
        self.kind = kind
        self.index = index
        self.pieces: list[str] = []
        self.half_character = ""  # a surrogate whose partner should open the next delta
        self.ended = self.redacted = False
        self.signature: str | None = None
        self.id = self.name = ""
        self.namespace: str | None = None
        self.arguments: dict[str, Any] | None = None

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def block(self) -> Block:
        if self.kind == "text":
            return Text(self.text, self.signature)
        if self.kind == "thinking":
            return Thinking(self.text, self.signature, self.redacted)
        return self.call()

    def call(self) -> ToolUse:
        """Arguments that ended unfinished are dropped: a value that was cut off can pass for whole."""
        arguments = (self.arguments or {}) if self.ended else parse_partial(self.text)
        return ToolUse(self.id, self.name, arguments, self.signature, self.namespace)


class Draft:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.parts: list[Part] = []
        self.events: list[stream.StreamEvent] = []  # those that the reader has yet to take
        self.usage = Usage()
        self.stop_reason: StopReason = "pending"
        self.raw_stop_reason: str | None = None
        self.response_id: str | None = None
        self.response_model: str | None = None
        self._flowing: Part | None = None
        self._timestamp = now_ms()

    def identify(self, response_id: object, response_model: object) -> None:
        if response_id and not self.response_id:
            self.response_id = str(response_id)
        if response_model and not self.response_model:
            self.response_model = str(response_model)

    def start(self, kind: Literal["text", "thinking"]) -> Part:
        part = self._append(kind)
        self.events.append((stream.TextStart if kind == "text" else stream.ThinkingStart)(part.index))
        return part

    def start_call(self, call_id: str | None, name: str | None) -> Part:
        """A call that comes with no id, or with another call's, gets one of its own."""
        if not call_id or any(part.id == call_id for part in self.parts):
            call_id = f"call_{os.urandom(12).hex()}"
        part = self._append("call")
        part.id, part.name = str(call_id), str(name or "")
        self.events.append(stream.ToolUseStart(part.index, part.id, part.name))
        return part

    def add(self, part: Part, delta: str | None) -> None:
        if delta and (part.half_character or not delta.isascii()):
            delta = part.half_character + delta
            part.half_character = delta[-1] if "\ud800" <= delta[-1] <= "\udbff" else ""
            delta = delta.removesuffix(part.half_character)
            delta = delta.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if delta:
            part.pieces.append(delta)
            self.events.append(_DELTAS[part.kind](part.index, delta))

    def flow(self, kind: Literal["text", "thinking"], delta: str) -> Part:
        """For APIs that mark no blocks: one lasts until something of another kind arrives."""
        part = self._flowing
        if part is None or part.kind != kind or part.ended:
            part = self._flowing = self.start(kind)
        self.add(part, delta)
        return part

    def end(self, part: Part) -> None:
        if part.ended:
            return
        part.ended = True
        if part.kind == "call":
            part.arguments = parse_arguments(part.text)
            self.events.append(stream.ToolUseEnd(part.index, part.call()))
        else:
            event = stream.TextEnd if part.kind == "text" else stream.ThinkingEnd
            self.events.append(event(part.index, part.text))

    def count(
        self,
        fresh: int,
        output: int,
        cache_read: int = 0,
        cache_write: int = 0,
        *,
        reasoning: int | None = None,
        cache_write_1h: int | None = None,
        billed: float | None = None,
    ) -> None:
        """Record a usage report, which replaces any earlier one."""
        counts = max(0, int(fresh)), int(output), int(cache_read), int(cache_write)
        cost = price(self.model.cost, *counts, cache_write_1h or 0, billed)
        self.usage = Usage(*counts, sum(counts), cost, reasoning and int(reasoning), cache_write_1h)

    def finish(self, cut_short: bool) -> None:
        """Close a reply whose stream ended well, or raise if it is of no use."""
        for part in self.parts:
            self.end(part)
        calls = [part for part in self.parts if part.kind == "call"]
        if cut_short:
            full = self.usage.prompt_tokens >= self.model.context_window * _FULL_WINDOW
            if not (calls or any(part.pieces for part in self.parts)) and full:
                raise ProviderError("overflow", "The prompt fills the context window and leaves no room")
        elif broken := next((call for call in calls if call.arguments is None), None):
            raise ProviderError("transient", f"The arguments of a {broken.name} call are not a JSON object")
        elif not (calls or any(part.kind == "text" and part.text.strip() for part in self.parts)):
            raise ProviderError("transient", "The model sent an empty reply")
        self.stop_reason = "length" if cut_short else "toolUse" if calls else "stop"

    def message(self) -> AssistantMessage:
        return AssistantMessage(
            [part.block() for part in self.parts],
            self.model.api,
            self.model.provider,
            self.model.id,
            self.usage,
            self.stop_reason,
            raw_stop_reason=self.raw_stop_reason,
            response_id=self.response_id,
            response_model=None if self.response_model == self.model.id else self.response_model,
            timestamp=self._timestamp,
        )

    def _append(self, kind: Kind) -> Part:
        if self._flowing:
            self.end(self._flowing)
        self.parts.append(Part(kind, len(self.parts)))
        return self.parts[-1]
