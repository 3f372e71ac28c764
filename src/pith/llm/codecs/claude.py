"""The rules of Claude, which hold on Anthropic's API and on Bedrock alike."""

import re
from abc import abstractmethod
from functools import cached_property

from pith.llm.codecs.base import ANSWER_TOKENS, Encoder, Json, Request, choose, stopped
from pith.llm.draft import Draft
from pith.llm.handoff import Turn
from pith.types.errors import ProviderError
from pith.types.messages import Block, Content, Image, Text, Thinking, ToolResultMessage

_LEAST_BUDGET = 1024
_COMBINERS = ("allOf", "anyOf", "oneOf")


class ClaudeEncoder(Encoder):
    @abstractmethod
    def block(self, block: Block) -> Json | None:
        """A block of a reply, if it can be sent."""

    @cached_property
    def version(self) -> tuple[int, ...]:
        """Empty for another vendor's model. The name is tried too, since a Bedrock profile's id is opaque."""
        pattern = r"claude[- ](?:[a-z]+[- ])?(\d+)(?:[-.](\d)(?!\d))?"
        found = re.search(pattern, f"{self.model.id} {self.model.name}".lower())
        return (int(found[1]), int(found[2] or 0)) if found else ()

    def thinking(self, request: Request) -> tuple[Json, list[str]]:
        """The fields that turn thinking on, and the betas that they need."""
        if request.thinking == "off":
            return {}, []
        if not choose(self.compat.force_adaptive_thinking, self.version >= (4, 6)):
            budget = min(max(request.budget(), _LEAST_BUDGET), request.max_tokens - ANSWER_TOKENS)
            if budget < _LEAST_BUDGET:
                return {}, []
            budgeted = {"type": "enabled", "budget_tokens": budget, "display": "summarized"}
            return {"thinking": budgeted}, ["interleaved-thinking-2025-05-14"]
        effort = self.effort(request.thinking)
        fields: Json = {
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": {"effort": "low" if effort == "minimal" else effort},
        }
        # These models tie a signature to all that precedes it, which compaction or a new tool changes.
        binds = self.version > (5, 0) or (self.version == (5, 0) and "opus" in self.model.id)
        if not choose(self.compat.supports_mid_convo_effort, binds):
            return fields, []
        fields["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
        return fields, ["thinking-binding-controls-2026-08-01"]

    def temperature(self, request: Request) -> float | None:
        takes_it = choose(self.compat.supports_temperature, self.version < (4, 7))
        return request.options.temperature if takes_it and request.thinking == "off" else None

    def messages(self, turn: Turn, **after_reply: list[Json]) -> list[Json]:
        """The reply, which may neither hold blank text nor end in thinking, then each role's content."""
        blocks = [block for block in turn.reply if not isinstance(block, Text) or block.text.strip()]
        while blocks and isinstance(blocks[-1], Thinking):
            blocks.pop()
        sides = {"assistant": list(filter(None, map(self.block, blocks))), **after_reply}
        return [{"role": role, "content": content} for role, content in sides.items() if content]


def result_content(result: ToolResultMessage) -> list[Content]:
    if not result.is_error:
        return result.content
    return [block for block in result.content if isinstance(block, Text)] or [Text("(the image follows)")]


def after_results(turn: Turn) -> list[Content]:
    """What follows the results: the images that a failed one may not hold, then the inputs."""
    failed = [block for result in turn.results if result.is_error for block in result.content]
    images: list[Content] = [block for block in failed if isinstance(block, Image)]
    return images + [block for item in turn.inputs for block in item.content]


def object_schema(schema: Json) -> Json:
    """A schema whose root is a plain object, with the properties of any alternatives that it had."""
    flat = {name: value for name, value in schema.items() if name not in _COMBINERS}
    flat |= {"type": "object", "properties": dict(schema.get("properties") or {})}
    for combiner in _COMBINERS:
        for branch in schema.get(combiner) or ():
            if not isinstance(branch, dict):
                continue
            group, _, name = str(branch.get("$ref", "")).removeprefix("#/").partition("/")
            branch = (schema.get(group) or {}).get(name, branch)
            for name, rule in (branch.get("properties") or {}).items():
                known = flat["properties"].setdefault(name, rule)
                if known != rule:
                    flat["properties"][name] = {"allOf" if combiner == "allOf" else "anyOf": [known, rule]}
            if combiner == "allOf":
                required = [*flat.get("required", ()), *branch.get("required", ())]
                flat["required"] = list(dict.fromkeys(required))
    return flat


def cut_short(draft: Draft, reason: str, explanation: object = None) -> bool:
    if reason == "model_context_window_exceeded" and not any(part.pieces for part in draft.parts):
        raise ProviderError("overflow", "The prompt fills the context window and leaves no room")
    if reason in ("max_tokens", "model_context_window_exceeded"):
        return True
    if reason in ("end_turn", "stop_sequence", "tool_use", "pause_turn"):
        return False
    raise stopped(reason, explanation, passing=reason.startswith(("schema_enforcement_failed", "malformed_")))
