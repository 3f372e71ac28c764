"""Amazon Bedrock's ConverseStream."""

from base64 import b64decode, b64encode
from urllib.parse import quote

from pith.llm.codecs import claude
from pith.llm.codecs.base import Decoder, Json, Request, choose, failure, present
from pith.llm.codecs.frames import Frames
from pith.llm.draft import Draft, Part
from pith.llm.handoff import Turn
from pith.llm.model import CacheRetention
from pith.types.messages import Block, Content, Text, ToolResultMessage, ToolSpec, ToolUse

_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
# Bedrock refuses a history with calls in it unless some tool is declared.
_STAND_IN = ToolSpec("unavailable", "No tools are available now. Do not call this.", {})


class RequestEncoder(claude.ClaudeEncoder):
    def url(self, base: str, request: Request) -> str:
        return f"{base}/model/{quote(request.model_id, safe='')}/converse-stream"

    def tool(self, tool: ToolSpec) -> Json:
        schema = {"json": claude.object_schema(tool.parameters)}
        return {"toolSpec": present(name=tool.name, description=tool.description or None, inputSchema=schema)}

    def settings(self, request: Request) -> Json:
        temperature = self.temperature(request)
        body: Json = {"inferenceConfig": present(maxTokens=request.max_tokens, temperature=temperature)}
        if fields := self._thinking(request):
            body["additionalModelRequestFields"] = fields
        if request.tools or request.has_calls:
            body["toolConfig"] = {"tools": request.tools or [self.tool(_STAND_IN)]}
        if request.prompt.strip():
            body["system"] = [{"text": request.prompt}, *self._cache_point(request.cache)]
        return body

    def turn(self, turn: Turn, cache: CacheRetention) -> list[Json]:
        answer = [*map(_result, turn.results), *map(_content, claude.after_results(turn))]
        return self.messages(turn, user=answer and answer + self._cache_point(cache))

    def _thinking(self, request: Request) -> Json:
        if self.version:
            fields, betas = self.thinking(request)
            return fields | present(anthropic_beta=betas or None)
        effort = self.effort(request.thinking)
        if request.thinking != "off" and "gpt-oss" in self.model.id:
            return {"reasoning_effort": "low" if effort == "minimal" else effort}
        return {}

    def block(self, block: Block) -> Json | None:
        if isinstance(block, Text):
            return _content(block)
        if isinstance(block, ToolUse):
            return {"toolUse": {"toolUseId": block.id, "name": block.name, "input": block.arguments}}
        signature = block.thinking_signature
        if not self.compat.supports_reasoning_replay:
            return None
        if block.redacted:
            return {"reasoningContent": {"redactedContent": signature}} if signature else None
        if not (signature if self.version else block.thinking.strip()):
            return None
        thought = present(text=block.thinking, signature=signature if self.version else None)
        return {"reasoningContent": {"reasoningText": thought}}

    def _cache_point(self, cache: CacheRetention) -> list[Json]:
        if cache == "none" or self.version < ((3, 5) if "haiku" in self.model.id else (3, 7)):
            return []
        long = cache == "long" and choose(self.compat.supports_long_cache_retention, self.version >= (4, 5))
        return [{"cachePoint": present(type="default", ttl="1h" if long else None)}]


def _content(block: Content) -> Json:
    if isinstance(block, Text):
        return {"text": block.text}
    return {"image": {"format": block.mime_type.removeprefix("image/"), "source": {"bytes": block.data}}}


def _result(result: ToolResultMessage) -> Json:
    content = list(map(_content, claude.result_content(result)))
    status = "error" if result.is_error else "success"
    return {"toolResult": {"toolUseId": result.tool_call_id, "content": content, "status": status}}


class ReplyDecoder(Decoder):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.framing = Frames()
        self._parts: dict[int, Part] = {}

    def event(self, event: Json) -> None:
        draft, body = self.draft, event["body"]
        if event["failed"]:
            raise failure({"error": body, "type": event["type"]})
        match event["type"]:
            case "contentBlockDelta":
                self._delta(body["contentBlockIndex"], body["delta"])
            case "contentBlockStart" if call := body["start"].get("toolUse"):
                self._parts[body["contentBlockIndex"]] = draft.start_call(call.get("toolUseId"), call["name"])
            case "contentBlockStop" if part := self._parts.pop(body["contentBlockIndex"], None):
                draft.end(part)
            case "messageStop":
                draft.raw_stop_reason = str(body["stopReason"])
            case "metadata" if usage := body.get("usage"):
                writes = usage.get("cacheDetails") or ()
                hourly = sum(write["inputTokens"] for write in writes if write["ttl"] == "1h")
                draft.count(*(usage.get(name) or 0 for name in _COUNTS), cache_write_1h=hourly or None)

    def cut_short(self, reason: str) -> bool:
        return claude.cut_short(self.draft, reason)

    def _delta(self, index: int, delta: Json) -> None:
        draft, part = self.draft, self._parts.get(index)
        if delta.get("text"):
            self._parts[index] = part = part or draft.start("text")
            draft.add(part, delta["text"])
        elif part and "toolUse" in delta:
            draft.add(part, delta["toolUse"].get("input"))
        elif thought := delta.get("reasoningContent"):
            self._parts[index] = part = part or draft.start("thinking")
            draft.add(part, thought.get("text"))
            if thought.get("signature"):
                part.signature = (part.signature or "") + thought["signature"]
            if thought.get("redactedContent"):
                data = b64decode(part.signature or "") + b64decode(thought["redactedContent"])
                part.signature, part.redacted = b64encode(data).decode(), True
