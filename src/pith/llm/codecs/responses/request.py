"""Requests for the Responses API."""

from pith.llm.codecs.base import Encoder, Json, Request, choose, data_url, present
from pith.llm.handoff import Turn, is_plain
from pith.llm.model import CacheRetention
from pith.types.json import ANY, encode
from pith.types.messages import Content, Image, Text, Thinking, ToolSpec, ToolUse, text_of

_LEAST_OUTPUT = 16


class RequestEncoder(Encoder):
    history_key = "input"

    def url(self, base: str, request: Request) -> str:
        if self.model.api == "openai-codex-responses":
            base = base.removesuffix("/responses").removesuffix("/codex") + "/codex"
        return f"{base}/responses"

    def headers(self, request: Request) -> dict[str, str]:
        return self.affinity(request, "session-id", "x-client-request-id", default=True)

    def call_id(self, stored: str, native: bool) -> str | None:
        """A stored id is the call's id, then `|` and its item's id, which only its author knows."""
        call_id = super().call_id(stored, native)
        return stored if call_id and native else call_id

    def adds_tools_in_place(self) -> bool:
        return self.compat.supports_additional_tools

    def tool(self, tool: ToolSpec) -> Json:
        strict = False if choose(self.compat.supports_strict_mode, True) else None  # unset means strict
        described = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        return present(type="function", **described, strict=strict)

    def settings(self, request: Request) -> Json:
        compat = self.compat
        body: Json = {"model": request.model_id, "stream": True, "store": False}
        if request.cache_key and compat.prompt_cache_key_mode != "disabled":
            body["prompt_cache_key"] = request.cache_key[:64]
        if self.model.reasoning:
            summary = None if request.thinking == "off" else "auto"
            body["reasoning"] = present(effort=self.effort(request.thinking), summary=summary)
            body["include"] = ["reasoning.encrypted_content"]
        if self.chatgpt:
            return body | {
                key: value for key, value in self.sampling(request).items() if key != "temperature"
            }
        if compat.supports_max_output_tokens:
            body["max_output_tokens"] = max(request.max_tokens, _LEAST_OUTPUT)
        if request.cache == "long" and choose(compat.supports_long_cache_retention, True):
            if compat.supports_explicit_prompt_cache_mode:
                body["prompt_cache_options"] = {"ttl": "30m"}
            else:
                body["prompt_cache_retention"] = "24h"
        elif request.cache == "none" and compat.supports_explicit_prompt_cache_mode:
            body["prompt_cache_options"] = {"mode": "explicit"}  # with no breakpoints, nothing is written
        return body | present(tools=request.tools or None) | self.sampling(request)

    def opening(self, request: Request) -> list[Json]:
        items: list[Json] = [{"role": self._system_role, "content": request.prompt}] if request.prompt else []
        if self.chatgpt and request.tools:
            items.append(_additional(request.tools))
        return items

    def turn(self, turn: Turn, cache: CacheRetention) -> list[Json]:
        items = _reply(turn)
        for result in turn.results:
            has_images = any(isinstance(block, Image) for block in result.content)
            output = list(map(_content, result.content)) if has_images else text_of(result.content)
            call_id = result.tool_call_id.partition("|")[0]
            items.append({"type": "function_call_output", "call_id": call_id, "output": output})
        if turn.new_tools:
            items.append(_additional(list(map(self.tool, turn.new_tools))))
        for item in turn.inputs:
            if item.from_system and self.compat.supports_mid_convo_system_messages:
                items.append({"role": self._system_role, "content": text_of(item.content)})
            else:
                items.append({"role": "user", "content": list(map(_content, item.content))})
        return items

    @property
    def _system_role(self) -> str:
        developer = self.model.reasoning and choose(self.compat.supports_developer_role, True)
        return "developer" if developer or self.chatgpt else "system"


def _additional(tools: list[Json]) -> Json:
    return {"type": "additional_tools", "role": "developer", "tools": tools}


def _content(block: Content) -> Json:
    if isinstance(block, Text):
        return {"type": "input_text", "text": block.text}
    return {"type": "input_image", "detail": "auto", "image_url": data_url(block)}


def _reply(turn: Turn) -> list[Json]:
    """Reasoning and the ids of the items after it are checked as a pair: both go, or neither."""
    items: list[Json] = []
    reasoning: list[Json] = []
    paired = True
    for block in turn.reply:
        if isinstance(block, Thinking):
            stored = _stored(block.thinking_signature)
            paired = bool(stored.get("encrypted_content") or stored.get("content"))
            reasoning = [*reasoning, stored] if paired else []
            continue
        item = _message(block, paired) if isinstance(block, Text) else _call(block, paired)
        items += [*reasoning, item]
        reasoning = []
    return items


def _message(block: Text, with_id: bool) -> Json:
    stored = _stored(block.text_signature) or {"id": block.text_signature}
    item = present(type="message", role="assistant", phase=stored.get("phase"))
    if not (with_id and _is_item_id(stored.get("id"))):
        return item | {"content": block.text}
    content = [{"type": "output_text", "text": block.text, "annotations": []}]
    return item | {"id": stored["id"], "status": "completed", "content": content}


def _call(block: ToolUse, with_id: bool) -> Json:
    call_id, _, item_id = block.id.partition("|")
    return present(
        type="function_call",
        id=item_id if with_id and item_id.startswith("fc_") and _is_item_id(item_id) else None,
        call_id=call_id,
        name=block.name,
        namespace=block.namespace,
        arguments=encode(block.arguments).decode(),
        status="completed",
    )


def _is_item_id(text: object) -> bool:
    return isinstance(text, str) and len(text) <= 64 and is_plain(text)


def _stored(signature: str | None) -> Json:
    """The JSON object that a signature holds, or an empty one."""
    try:
        stored = ANY.decode(signature or "")
    except ValueError:
        return {}
    return stored if isinstance(stored, dict) else {}
