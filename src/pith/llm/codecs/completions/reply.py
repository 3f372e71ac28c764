"""Streamed replies of chat completions."""

from typing import Any, Literal

from pith.llm.arguments import parse_arguments
from pith.llm.codecs.base import Decoder, Json, billed, failure, stopped
from pith.llm.codecs.completions.request import REASONING_FIELDS
from pith.llm.draft import Draft, Part
from pith.types.json import encode

_LENGTH = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_FILTERED = ("content_filter", "sensitive")
_FAILED = ("error", "network_error", "insufficient_system_resource", "abort")


class ReplyDecoder(Decoder):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._tags: ThinkTags | None = ThinkTags(draft)
        self._calls = Calls(draft)
        self._details: list[Json] = []

    def sentinel(self) -> None:
        self.done = True

    def event(self, event: Json) -> None:
        draft = self.draft
        if not draft.response_id:
            draft.identify(event.get("id"), event.get("model"))
        choice = choices[0] if (choices := event.get("choices")) else {}
        groq = event.get("x_groq") or {}
        if usage := event.get("usage") or choice.get("usage") or groq.get("usage"):
            self._count(usage)
        if error := event.get("error") or choice.get("error") or groq.get("error"):
            raise failure({"error": error})
        if event.get("object") == "error" or (choices is None and "code" in event and "message" in event):
            raise failure(event)
        if delta := choice.get("delta"):
            self._delta(delta)
        if reason := choice.get("finish_reason"):
            draft.raw_stop_reason = str(reason)

    def may_omit_reason(self) -> bool:
        return self.done or not self.draft.model.compat.supports_finish_reason

    def cut_short(self, reason: str) -> bool:
        draft = self.draft
        if self._tags:
            self._tags.flush()
        if self._details:
            thought = next((part for part in draft.parts if part.kind == "thinking"), None)
            (thought or draft.start("thinking")).signature = encode(self._details).decode()
        if reason in _FILTERED or reason in _FAILED:
            raise stopped(reason, passing=reason in _FAILED)
        return reason in _LENGTH

    def _delta(self, delta: Json) -> None:
        draft = self.draft
        for field in REASONING_FIELDS:
            if thinking := delta.get(field):
                draft.flow("thinking", thinking).signature = field
                self._tags = None
                break
        for detail in delta.get("reasoning_details") or ():
            self._detail(detail)
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, list):
            for item in content:
                if item.get("type") == "thinking":
                    draft.flow("thinking", "".join(piece.get("text") or "" for piece in item["thinking"]))
                elif item.get("text"):
                    draft.flow("text", item["text"])
        elif content and self._tags:
            self._tags = self._tags if self._tags.feed(content) else None
        elif content:
            draft.flow("text", content)
        for fragment in delta.get("tool_calls") or ():
            self._calls.feed(fragment)

    def _detail(self, detail: Json) -> None:
        """Keep OpenRouter's reasoning for replay, joining the fragments of each text or summary."""
        if not any(part.kind == "thinking" for part in self.draft.parts):
            self.draft.flow("thinking", "")
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if field and (last.get("type"), last.get("index")) == (detail["type"], detail.get("index")):
            text = (last.get(field) or "") + (detail.get(field) or "")
            last |= {name: value for name, value in detail.items() if value} | {field: text}
        else:
            self._details.append(detail)

    def _count(self, usage: Json) -> None:
        prompt, output = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        cache = usage.get("prompt_tokens_details") or {}
        hits = cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        read, written = hits or usage.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
        reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        if reasoning and usage.get("total_tokens") == prompt + output + reasoning:
            output += reasoning  # xAI counts it apart
        self.draft.count(
            prompt - read - written, output, read, written, reasoning=reasoning, billed=billed(usage)
        )


class Calls:
    """Sorts fragments into calls, for servers that repeat, reuse or leave out indexes and ids."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._by_index: dict[Any, Part] = {}
        self._by_id: dict[tuple[Any, str], Part] = {}
        self._named_again: set[Part] = set()
        self._latest: Part | None = None

    def feed(self, fragment: Json) -> None:
        index, call_id = fragment.get("index"), fragment.get("id")
        function = fragment.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = encode(arguments).decode()
        known = self._by_id.get((index, call_id)) if call_id else None
        call = known or self._by_index.get(index)
        if call is None and not (name or call_id or arguments):
            return
        # Only `{` can begin a call's arguments, so anything else goes on with an earlier call.
        goes_on = arguments.lstrip()[:1] not in ("", "{") and not (call and _is_whole(call))
        if call is None and goes_on and not name:
            call = self._latest
        renumbered = call_id and not known and not goes_on
        if call is None or (name and call.name and (name != call.name or renumbered)):
            call = self._draft.start_call(call_id, name)
        elif name or call in self._named_again:
            # The same name again: a second call, if a second object follows a whole one.
            self._named_again.add(call)
            if arguments.lstrip().startswith("{") and _is_whole(call):
                call = self._draft.start_call(call_id, call.name)
                self._by_id = {key: part for key, part in self._by_id.items() if key[0] != index}
            call.name = call.name or str(name or "")
        self._by_index[index] = self._latest = call
        if call_id:
            self._by_id[index, call_id] = call
        if signature := ((fragment.get("extra_content") or {}).get("google") or {}).get("thought_signature"):
            call.signature = str(signature)
        self._draft.add(call, arguments)


def _is_whole(call: Part) -> bool:
    ends_object = bool(call.pieces) and call.pieces[-1].rstrip().endswith("}")
    return ends_object and parse_arguments(call.text) is not None


class ThinkTags:
    """Parts the thinking from the text, where a host leaves `<think>…</think>` at the start of a reply."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._place: Literal["before", "inside", "after"] = "before"
        self._held = ""  # what may yet turn out to be a tag

    def feed(self, text: str) -> bool:
        """Returns False once all that follows is plain text."""
        self._held += text
        if self._place == "before" and self._held.lstrip().startswith("<think>"):
            self._place, self._held = "inside", self._held.lstrip().removeprefix("<think>")
        if self._place == "inside":
            thinking, tag, after = self._held.partition("</think>")
            if not tag:
                start = thinking.rfind("<")
                if start >= 0 and "</think>".startswith(thinking[start:]):
                    thinking, after = thinking[:start], thinking[start:]
            self._draft.flow("thinking", thinking)
            self._place, self._held = "after" if tag else "inside", after
        if self._place == "after":
            self._held = self._held.lstrip()
        undecided = self._place == "before" and "<think>".startswith(self._held.lstrip())
        if undecided or self._place == "inside" or not self._held:
            return True
        self.flush()
        return False

    def flush(self) -> None:
        if self._held.strip():
            self._draft.flow("thinking" if self._place == "inside" else "text", self._held)
