"""One conversation in one model's wire format, kept between requests so that each costs only its news."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from pith.llm.codecs.base import Encoder, Request
from pith.llm.handoff import Turn, opens_turn, recast
from pith.llm.model import Auth, CacheRetention, Model, Options
from pith.llm.tokens import estimate_tokens
from pith.types.json import encode
from pith.types.messages import AssistantMessage, CompactionSummaryMessage, Image, Message, SystemMessage
from pith.types.prompt import PromptState

_LEAST_OUTPUT = 1024  # with less room than this, let the server report an overflow
_MISCOUNT = 1.12
_FRAMING_TOKENS = 256


class _Totals(Struct, frozen=True):
    """What the conversation adds up to, as far as the end of some turn."""

    messages: int = 0
    calls: int = 0
    images: int = 0
    tokens: int = 0  # estimated
    systems: tuple[SystemMessage, ...] = ()
    leading: int = 0  # how many of `systems` make up the prompt; the others are sent where they stand
    compacted_at: int = 0


class Transcript:
    """Every turn but the last is closed: a later reply follows it, so its bytes never change."""

    def __init__(self, model: Model, encoder: Encoder) -> None:
        self.model = model
        self.encoder = encoder
        self.images = 0  # in the latest request
        self._messages: list[Message] = []  # those of the closed turns
        self._encoded: list[bytes] = []
        self._totals = [_Totals()]  # before the first closed turn, then after each
        self._call_ids: dict[str, None] = {}  # an ordered set
        self._systems: tuple[SystemMessage, ...] = ()
        self._in_head = 0  # how many of the system messages have their tools in the request's head
        self._tools: list[Any] = []

    def request(self, messages: Sequence[Message], options: Options, auth: Auth) -> tuple[Request, bytes]:
        """The body of the request for the reply to `messages`."""
        messages = list(messages)
        self._rewind(messages)
        self._declare_tools(messages)
        for index in range(len(self._messages), len(messages)):
            if opens_turn(messages[index]) and (index > len(self._messages) or not self._encoded):
                closed = messages[len(self._messages) : index]
                turn, totals = self._recast(closed, last=False)
                self._encoded.append(encode(self.encoder.turn(turn, "none"))[1:-1] + b",")
                self._totals.append(totals)
                self._messages += closed

        latest = messages[len(self._messages) :]
        turn, totals = self._recast(latest, last=True)
        self.images = totals.images
        request = Request(
            auth.model_id or self.model.id,
            PromptState(totals.systems[: totals.leading]).text,
            self._tools,
            totals.calls > 0,
            self.model.clamp_thinking(options.thinking),
            self._output_limit(options, totals, latest),
            _cache_retention(options),
            options,
            auth,
        )
        settings = self.encoder.settings(request)
        settings.pop(self.encoder.history_key, None)
        settings[self.encoder.history_key] = opening = self.encoder.opening(request)
        head = encode(settings)[:-2] + (b"," if opening else b"")
        tail = encode(self.encoder.turn(turn, request.cache))
        return request, b"".join([head, *self._encoded, memoryview(tail)[1:], b"}"])

    def _declare_tools(self, messages: list[Message]) -> None:
        """The head starts the provider's cache, so new tools stay out of it where the API allows that."""
        news = (each for each in messages[len(self._messages) :] if isinstance(each, SystemMessage))
        systems = (*self._totals[-1].systems, *news)
        if systems == self._systems:
            return
        in_head = len(systems)
        if self.encoder.adds_tools_in_place():
            in_head = _before_additions(systems)
            if in_head != self._in_head:
                self._rewind([])
        self._systems, self._in_head = systems, in_head
        self._tools = [self.encoder.tool(tool) for tool in PromptState(systems[:in_head]).tools.values()]

    def _rewind(self, messages: list[Message]) -> None:
        """Forget the turns that `messages` no longer starts with."""
        known = len(self._messages)
        # Lists compare by identity first, so this is quick for the same objects.
        if messages[:known] != self._messages:
            pairs = enumerate(zip(self._messages, messages, strict=False))
            known = next((index for index, (old, new) in pairs if old != new), len(messages))
        while self._encoded:
            end = self._totals[-1].messages
            if end <= known and end < len(messages) and opens_turn(messages[end]):
                break
            self._encoded.pop()
            self._totals.pop()
        del self._messages[self._totals[-1].messages :]

    def _recast(self, messages: list[Message], *, last: bool) -> tuple[Turn, _Totals]:
        before = self._totals[-1]
        while len(self._call_ids) > before.calls:
            self._call_ids.popitem()
        systems, leading, compacted_at = before.systems, before.leading, before.compacted_at
        sent: list[Message] = []
        for message in messages:
            if isinstance(message, SystemMessage):
                systems += (message,)
                if not leading or not (before.messages or sent):
                    leading += 1
                    continue
            elif isinstance(message, CompactionSummaryMessage):
                compacted_at = message.timestamp
            sent.append(message)
        turn = recast(sent, self.model, self._call_id, last=last)
        for system in systems[max(len(before.systems), self._in_head) :]:
            turn.new_tools += system.tools_added
        contents = [item.content for item in turn.results] + [item.content for item in turn.inputs]
        return turn, _Totals(
            before.messages + len(messages),
            len(self._call_ids),
            before.images + sum(isinstance(block, Image) for content in contents for block in content),
            before.tokens + sum(map(estimate_tokens, messages)),
            systems,
            leading,
            compacted_at,
        )

    def _call_id(self, stored: str, native: bool) -> str:
        """The stored id if the receiver takes it and no earlier call has it, else a digest."""
        call_id = self.encoder.call_id(stored, native)
        if call_id is None or call_id.partition("|")[0] in self._call_ids:
            from hashlib import sha256

            digest = sha256(encode([stored, len(self._call_ids)])).hexdigest()
            call_id = digest[:9] if self.encoder.compat.requires_short_tool_ids else f"call_{digest[:24]}"
        self._call_ids[call_id.partition("|")[0]] = None
        return call_id

    def _output_limit(self, options: Options, totals: _Totals, latest: list[Message]) -> int:
        """The limit asked for, lowered until input and output fit the window together."""
        measured, guessed = 0.0, totals.tokens
        reply = latest[0] if latest else None
        if isinstance(reply, AssistantMessage) and reply.timestamp > totals.compacted_at:
            since = sum(map(estimate_tokens, latest[1:]))
            # A count far from the estimate describes a history that has since been edited.
            if (guessed - since) / 2 <= reply.usage.total_tokens <= (guessed - since) * 2:
                measured, guessed = reply.usage.total_tokens, since
        if self.encoder.compat.thinking_format == "openrouter":
            measured *= _MISCOUNT  # it checks the window with a rough count of its own
        room = int(self.model.context_window - measured - guessed * _MISCOUNT) - _FRAMING_TOKENS
        wanted = min(options.max_tokens or self.model.max_tokens, self.model.max_tokens)
        return min(wanted, max(room, _LEAST_OUTPUT))


def _before_additions(systems: Sequence[SystemMessage]) -> int:
    """How many messages precede the last run of those that only add new tools to some that were there."""
    state, count = PromptState(), 0
    for index, system in enumerate(systems, 1):
        if system.tools_removed or not state.tools or any(t.name in state.tools for t in system.tools_added):
            count = index
        state.apply(system)
    return count


def _cache_retention(options: Options) -> CacheRetention:
    return options.cache_retention or ("long" if os.environ.get("PI_CACHE_RETENTION") == "long" else "short")
