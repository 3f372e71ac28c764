"""Google's Gemini API."""

from typing import Any, Literal

from pith.llm.codecs.base import Decoder, Encoder, Json, Request, choose, failure, present, stopped
from pith.llm.codecs.gemini import UNSIGNED, is_gemini_3
from pith.llm.handoff import Turn
from pith.llm.model import CacheRetention, Compat, Model
from pith.types.errors import ProviderError
from pith.types.json import encode
from pith.types.messages import Block, Content, Image, Text, Thinking, ToolResultMessage, ToolSpec, text_of

_BUDGETS = {"minimal": 128, "low": 2048, "medium": 8192, "high": 24576}
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_VALUES = ("enum", "default", "examples")


class RequestEncoder(Encoder):
    history_key = "contents"

    def __init__(self, model: Model, compat: Compat, chatgpt: bool) -> None:
        super().__init__(model, compat, chatgpt)
        self._gemini_3 = is_gemini_3(model.id)
        self._echoes_ids = choose(
            compat.requires_tool_call_id, self._gemini_3 or model.id.startswith(("claude-", "gpt-oss-"))
        )

    def url(self, base: str, request: Request) -> str:
        return f"{base}/models/{request.model_id.removeprefix('models/')}:streamGenerateContent?alt=sse"

    def key_header(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def tool(self, tool: ToolSpec) -> Json:
        schema = _without_const(tool.parameters)
        return {"name": tool.name, "description": tool.description, "parametersJsonSchema": schema}

    def settings(self, request: Request) -> Json:
        config = present(
            maxOutputTokens=request.max_tokens,
            temperature=request.options.temperature,
            thinkingConfig=self._thinking(request) if self.model.reasoning else None,
        )
        return present(
            generationConfig=config,
            tools=[{"functionDeclarations": request.tools}] if request.tools else None,
            systemInstruction={"parts": [{"text": request.prompt}]} if request.prompt.strip() else None,
        )

    def turn(self, turn: Turn, cache: CacheRetention) -> list[Json]:
        reply = [part for block in turn.reply if (part := self._part(block))]
        first_call = next((part for part in reply if "functionCall" in part), None)
        if first_call and self._gemini_3:
            first_call.setdefault("thoughtSignature", UNSIGNED)
        rest = [block for item in turn.inputs for block in item.content]
        images = [block for result in turn.results for block in result.content if isinstance(block, Image)]
        if images and not self._gemini_3:
            rest = [Text("The images from those tool results:"), *images, *rest]
        contents = [
            ("model", reply),
            ("user", list(map(self._result, turn.results))),
            ("user", list(map(_content, rest))),
        ]
        return [{"role": role, "parts": parts} for role, parts in contents if parts]

    def _part(self, block: Block) -> Json | None:
        if isinstance(block, Text):
            return present(text=block.text, thoughtSignature=block.text_signature)
        if isinstance(block, Thinking):
            part = present(thought=True, text=block.thinking, thoughtSignature=block.thinking_signature)
            return part if block.thinking.strip() or block.thinking_signature else None
        call = present(name=block.name, args=block.arguments, id=block.id if self._echoes_ids else None)
        return present(functionCall=call, thoughtSignature=block.thought_signature)

    def _result(self, result: ToolResultMessage) -> Json:
        images = [_content(block) for block in result.content if isinstance(block, Image)]
        response = present(
            name=result.tool_name,
            id=result.tool_call_id if self._echoes_ids else None,
            response={"error" if result.is_error else "output": text_of(result.content) or "(see the image)"},
            parts=images if images and self._gemini_3 else None,
        )
        return {"functionResponse": response}

    def _thinking(self, request: Request) -> Json:
        name, on = self.model.id, request.thinking != "off"
        shown = {"includeThoughts": True} if on else {}
        by_default = "level" if self._gemini_3 or "gemma-4" in name else "budget"
        if (self.compat.thinking_config or by_default) == "level":
            # Thinking cannot be turned off here, so "off" is the lowest level.
            level = self.effort(request.thinking if on else self.model.clamp_thinking("minimal"))
            return shown | {"thinkingLevel": "LOW" if level == "minimal" and "pro" in name else level.upper()}
        if not on:
            return {"thinkingBudget": _BUDGETS["minimal"] if "-pro" in name else 0}
        own = {"high": 32768} if "-pro" in name else {"minimal": 512} if "flash-lite" in name else {}
        return shown | {"thinkingBudget": request.budget(_BUDGETS | own)}


def _content(block: Content) -> Json:
    if isinstance(block, Text):
        return {"text": block.text}
    return {"inlineData": {"mimeType": block.mime_type, "data": block.data}}


def _without_const(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_without_const, schema))
    if not isinstance(schema, dict):
        return schema
    rewritten: Json = {}
    for keyword, value in schema.items():
        if keyword == "const":
            rewritten["enum"] = [value]
        elif keyword in _SCHEMAS_BY_NAME and isinstance(value, dict):
            rewritten[keyword] = {name: _without_const(rule) for name, rule in value.items()}
        else:
            rewritten.setdefault(keyword, value if keyword in _VALUES else _without_const(value))
    return rewritten


class ReplyDecoder(Decoder):
    _explanation: object = None

    def event(self, event: Json) -> None:
        draft = self.draft
        if event.get("error"):
            raise failure(event)
        draft.identify(event.get("responseId"), event.get("modelVersion"))
        if "promptTokenCount" in (usage := event.get("usageMetadata") or {}):
            cached, thought = usage.get("cachedContentTokenCount") or 0, usage.get("thoughtsTokenCount") or 0
            output = (usage.get("candidatesTokenCount") or 0) + thought
            draft.count(usage["promptTokenCount"] - cached, output, cached, reasoning=thought)
        if reason := (event.get("promptFeedback") or {}).get("blockReason"):
            raise ProviderError("invalid", f"The prompt was blocked ({reason})")
        for candidate in (event.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._part(part)
            if reason := candidate.get("finishReason"):
                draft.raw_stop_reason = str(reason)
                self._explanation = candidate.get("finishMessage")

    def cut_short(self, reason: str) -> bool:
        if reason not in ("STOP", "MAX_TOKENS", "CONTINUATION"):
            raise stopped(reason, self._explanation, passing=reason.startswith(("MALFORMED_", "UNEXPECTED_")))
        return reason != "STOP"

    def _part(self, wire: Json) -> None:
        draft, signature = self.draft, str(wire.get("thoughtSignature") or "") or None
        if call := wire.get("functionCall"):
            part = draft.start_call(call.get("id"), call.get("name"))
            part.signature = signature
            draft.add(part, encode(call.get("args") or {}).decode())
            draft.end(part)
        elif wire.get("text") or signature:
            kind: Literal["text", "thinking"] = "thinking" if wire.get("thought") else "text"
            if signature and draft.parts and draft.parts[-1].signature:
                draft.end(draft.parts[-1])  # a block has room for one signature
            part = draft.flow(kind, wire.get("text") or "")
            part.signature = signature or part.signature
