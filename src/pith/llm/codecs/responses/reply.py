"""Streamed replies of the Responses API."""

from typing import Any

from pith.llm.codecs.base import Decoder, Json, billed, failure, present, stopped
from pith.llm.draft import Draft, Kind, Part
from pith.types.json import encode

_ITEMS: dict[str, Kind] = {"message": "text", "reasoning": "thinking", "function_call": "call"}
_DELTAS: dict[str, Kind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "thinking",
    "response.reasoning_text.delta": "thinking",
    "response.function_call_arguments.delta": "call",
}


class ReplyDecoder(Decoder):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._parts: dict[Any, Part] = {}  # by output index; ids can change from event to event
        self._reasoning: dict[Part, Json] = {}
        self._unpaired: set[Part] = set()  # reasoning whose next item is of a kind that is not kept
        self._incomplete = False

    def event(self, event: Json) -> None:
        draft, name = self.draft, event.get("type", "")
        if kind := _DELTAS.get(name):
            part = self._find(event, kind)
            if part is None and kind != "call":  # a gateway that announces no items
                part = self._parts[event.get("output_index")] = draft.flow(kind, "")
            if part:
                draft.add(part, event["delta"])
        elif name == "response.function_call_arguments.done":
            if (part := self._find(event, "call")) and not part.pieces:
                draft.add(part, event.get("arguments"))
        elif name == "response.reasoning_summary_part.added":
            if (part := self._find(event, "thinking")) and part.pieces:
                draft.add(part, "\n\n")
        elif name == "response.output_item.added":
            self._start(event, event["item"])
        elif name == "response.output_item.done":
            self._end(event, event["item"])
        elif name in ("response.completed", "response.incomplete", "response.done", "response.failed"):
            self._conclude(event["response"], name.removeprefix("response."))
        elif name == "response.created":
            draft.identify(event["response"].get("id"), event["response"].get("model"))
        elif name == "error" or event.get("error"):
            raise failure(event)

    def cut_short(self, reason: str) -> bool:
        if self._incomplete and reason not in ("max_output_tokens", "max_tokens", "incomplete"):
            raise stopped(reason)
        return self._incomplete

    def _find(self, event: Json, kind: Kind) -> Part | None:
        if (index := event.get("output_index")) is not None:
            part = self._parts.get(index)
            return part if part and part.kind == kind and not part.ended else None
        # llama.cpp gives no index, and ends items in the order in which it began them.
        candidates = [part for part in self.draft.parts if part.kind == kind and not part.ended]
        return candidates[0 if "item" in event else -1] if candidates else None

    def _start(self, event: Json, item: Json) -> Part | None:
        draft, kind = self.draft, _ITEMS.get(item["type"])
        if kind is None:
            self._unpaired.update(part for part in draft.parts[-1:] if part.kind == "thinking")
            return None
        if kind == "call":
            call_id = item.get("call_id") and "|".join(filter(None, [item["call_id"], item.get("id")]))
            part = draft.start_call(call_id, item.get("name"))
            part.namespace = str(item.get("namespace") or "") or None
        else:
            part = draft.start(kind)
        self._parts[event.get("output_index")] = part
        return part

    def _end(self, event: Json, item: Json) -> None:
        kind = _ITEMS.get(item["type"])
        part = kind and (self._find(event, kind) or self._start(event, item))
        if not part:
            return
        if kind == "call":
            whole = item.get("arguments") or ""
            self._incomplete |= item.get("status") == "incomplete"
        else:
            pieces = item.get("summary") or item.get("content") or ()
            texts = [piece.get("text") or piece.get("refusal") or "" for piece in pieces]
            whole = ("" if kind == "text" else "\n\n").join(texts)
        if whole.startswith(streamed := part.text):
            self.draft.add(part, whole[len(streamed) :])
        elif kind == "call" and whole:
            part.pieces = [whole]
        if kind == "thinking":
            self._reasoning[part] = item
            part.signature = encode(item).decode()
        elif kind == "text" and item.get("id"):
            part.signature = encode(present(v=1, id=item["id"], phase=item.get("phase"))).decode()
        self.draft.end(part)

    def _conclude(self, response: Json, outcome: str) -> None:
        draft, self.done = self.draft, True
        if usage := response.get("usage"):
            cache = usage.get("input_tokens_details") or {}
            read, written = cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
            fresh, output = (usage.get("input_tokens") or 0) - read - written, usage.get("output_tokens") or 0
            reasoning = (usage.get("output_tokens_details") or {}).get("reasoning_tokens")
            draft.count(fresh, output, read, written, reasoning=reasoning, billed=billed(usage))
        if "failed" in (outcome, response.get("status")):
            raise failure({"error": response.get("error") or "The reply failed"})
        self._incomplete |= "incomplete" in (outcome, response.get("status"))
        reason = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
        draft.raw_stop_reason = str(reason) if self._incomplete else "completed"

        items = response.get("output") or []
        if not draft.parts:  # a gateway that streams nothing but the result
            for index, item in enumerate(items):
                self._end({"output_index": index}, item)
        # Azure gives the encrypted reasoning only here.
        encrypted = {item.get("id"): item.get("encrypted_content") for item in items}
        for part, item in self._reasoning.items():
            if part in self._unpaired:
                part.signature = None
            elif not item.get("encrypted_content") and (late := encrypted.get(item.get("id"))):
                part.signature = encode(item | {"encrypted_content": late}).decode()
