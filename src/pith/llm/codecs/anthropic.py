"""Anthropic's Messages API."""

from pith.llm.codecs import claude
from pith.llm.codecs.base import Decoder, Json, Request, billed, cache_control, choose, failure, present
from pith.llm.draft import Draft, Part
from pith.llm.handoff import Turn
from pith.llm.model import CacheRetention
from pith.types.json import encode
from pith.types.messages import Block, Content, Image, Text, ToolResultMessage, ToolSpec, ToolUse, text_of

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_DELTA_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class RequestEncoder(claude.ClaudeEncoder):
    def url(self, base: str, request: Request) -> str:
        return f"{base.removesuffix('/v1')}/v1/messages"

    def key_header(self, key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def headers(self, request: Request) -> dict[str, str]:
        betas = self.thinking(request)[1]
        if request.tools and not self.compat.supports_eager_tool_input_streaming:
            betas.append("fine-grained-tool-streaming-2025-05-14")
        if self.adds_tools_in_place():
            betas.append("inline-tools-2026-09-15")
        headers = {"anthropic-version": "2023-06-01", **self.affinity(request, "x-session-affinity")}
        return headers | ({"anthropic-beta": ",".join(betas)} if betas else {})

    def adds_tools_in_place(self) -> bool:
        return self.compat.supports_mid_convo_tool_changes

    def tool(self, tool: ToolSpec) -> Json:
        return present(
            name=tool.name,
            description=tool.description,
            input_schema=claude.object_schema(tool.parameters),
            eager_input_streaming=self.compat.supports_eager_tool_input_streaming or None,
        )

    def settings(self, request: Request) -> Json:
        marker = self._marker(request.cache)
        body: Json = {"model": request.model_id, "stream": True, "max_tokens": request.max_tokens}
        body |= present(temperature=self.temperature(request))
        if self.model.reasoning:
            body |= self.thinking(request)[0] or {"thinking": {"type": "disabled"}}
        if request.tools:
            last = request.tools[-1] | (marker if self.compat.supports_cache_control_on_tools else {})
            body["tools"] = [*request.tools[:-1], last]
        if request.prompt.strip():
            body["system"] = [{"type": "text", "text": request.prompt, **marker}]
        return body

    def turn(self, turn: Turn, cache: CacheRetention) -> list[Json]:
        answer = [*map(_result, turn.results), *map(_content, claude.after_results(turn))]
        if answer:
            answer[-1] |= self._marker(cache)
        additions = [
            {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": self.tool(tool)}}
            for tool in turn.new_tools
        ]
        return self.messages(turn, user=answer, system=answer and additions)

    def block(self, block: Block) -> Json | None:
        if isinstance(block, Text):
            return _content(block)
        if isinstance(block, ToolUse):
            return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
        signature = block.thinking_signature or ""
        if not signature and not (self.compat.allow_empty_signature and block.thinking):
            return None
        if block.redacted:
            return {"type": "redacted_thinking", "data": signature}
        return {"type": "thinking", "thinking": block.thinking, "signature": signature}

    def _marker(self, cache: CacheRetention) -> Json:
        return cache_control(cache, choose(self.compat.supports_long_cache_retention, True))


def _content(block: Content) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image", "source": {"type": "base64", "media_type": block.mime_type, "data": block.data}}


def _result(result: ToolResultMessage) -> Json:
    content = claude.result_content(result)
    has_images = any(isinstance(block, Image) for block in content)
    return {
        "type": "tool_result",
        "tool_use_id": result.tool_call_id,
        "content": list(map(_content, content)) if has_images else text_of(content),
        "is_error": result.is_error,
    }


class ReplyDecoder(Decoder):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._parts: dict[int, Part] = {}
        self._usage: Json = {}
        self._explanation: str | None = None

    def event(self, event: Json) -> None:
        draft = self.draft
        match event.get("type"):
            case "content_block_delta" if part := self._parts.get(event["index"]):
                delta = event["delta"]
                if field := _DELTA_FIELDS.get(delta["type"]):
                    draft.add(part, delta[field])
                elif delta["type"] == "signature_delta" and delta["signature"]:
                    part.signature = (part.signature or "") + delta["signature"]
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_stop" if part := self._parts.pop(event["index"], None):
                draft.end(part)
            case "message_start":
                message = event["message"]
                draft.identify(message.get("id"), message.get("model"))
                self._count(message.get("usage") or {})
            case "message_delta":
                if reason := event["delta"].get("stop_reason"):
                    draft.raw_stop_reason = str(reason)
                self._explanation = (event["delta"].get("stop_details") or {}).get("explanation")
                self._count(event.get("usage") or {})
            case "message_stop":
                self.done = True
            case "error" | None if event.get("error"):
                raise failure(event)

    def cut_short(self, reason: str) -> bool:
        return claude.cut_short(self.draft, reason, self._explanation)

    def _start(self, index: int, block: Json) -> None:
        draft = self.draft
        match block["type"]:
            case "text":
                part = draft.start("text")
                draft.add(part, block.get("text"))
            case "thinking":
                part = draft.start("thinking")
                part.signature = str(block.get("signature") or "") or None
                draft.add(part, block.get("thinking"))
            case "redacted_thinking":
                part = draft.start("thinking")
                part.signature, part.redacted = str(block["data"]), True
            case "tool_use":
                part = draft.start_call(block.get("id"), block.get("name"))
                if block.get("input"):  # a gateway that does not stream arguments
                    draft.add(part, encode(block["input"]).decode())
            case _:
                return
        self._parts[index] = part

    def _count(self, report: Json) -> None:
        self._usage |= present(**report)
        steps = self._usage.get("iterations") or [self._usage]  # only these count the server's own work
        fresh, output, read, written = (sum(step.get(name) or 0 for step in steps) for name in _COUNTS)
        hourly = sum(
            (step.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0 for step in steps
        )
        self.draft.count(
            fresh,
            output,
            read,
            written,
            reasoning=(self._usage.get("output_tokens_details") or {}).get("thinking_tokens"),
            cache_write_1h=hourly or None,
            billed=billed(self._usage),
        )
