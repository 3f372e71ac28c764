"""Requests for chat completions."""

from typing import Any

from pith.llm.codecs.base import ANSWER_TOKENS, Encoder, Json, Request, cache_control, data_url, present
from pith.llm.handoff import Input, Turn
from pith.llm.model import CacheRetention
from pith.types.json import ANY, encode
from pith.types.messages import Content, Image, Text, Thinking, ToolSpec, ToolUse, text_of

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")


class RequestEncoder(Encoder):
    max_call_id = 40

    def url(self, base: str, request: Request) -> str:
        if self.model.api == "mistral-conversations":
            base = base.removesuffix("/v1") + "/v1"
        return f"{base}/chat/completions"

    def headers(self, request: Request) -> dict[str, str]:
        return self.affinity(request, "session_id", "x-client-request-id", "x-session-affinity")

    def call_id(self, stored: str, native: bool) -> str | None:
        # Some models, such as Kimi, read meaning into ids like "functions.read:0".
        if native and stored and not self.compat.requires_short_tool_ids:
            return stored
        return super().call_id(stored, native)

    def tool(self, tool: ToolSpec) -> Json:
        return {"type": "function", "function": tool}

    def settings(self, request: Request) -> Json:
        compat = self.compat
        body: Json = {"model": request.model_id, "stream": True, compat.max_tokens_field: request.max_tokens}
        if compat.supports_usage_in_streaming:
            body["stream_options"] = {"include_usage": True}
        if compat.supports_store:
            body["store"] = False
        if request.tools:
            marker = self._marker(request.cache) if compat.supports_cache_control_on_tools else {}
            body["tools"] = [*request.tools[:-1], request.tools[-1] | marker]
            if compat.zai_tool_stream:
                body["tool_stream"] = True
        elif request.has_calls and compat.requires_tools_with_tool_history:
            body["tools"] = []
        long = request.cache == "long" and compat.supports_long_cache_retention
        mode = compat.prompt_cache_key_mode
        if request.cache_key and (mode == "enabled" or (mode == "auto" and long)):
            body["prompt_cache_key"] = request.cache_key[:64]
        if long and not compat.cache_control_format:
            body["prompt_cache_retention"] = "24h"
        if compat.vercel_gateway_routing:
            body["providerOptions"] = {"gateway": compat.vercel_gateway_routing}
        body |= present(provider=compat.open_router_routing, priority=compat.vllm_priority)
        if self.model.reasoning:
            body |= self._thinking(request)
        return body | self.sampling(request)

    def opening(self, request: Request) -> list[Json]:
        if not request.prompt:
            return []
        return [self._marked({"role": self._system_role, "content": request.prompt}, request.cache)]

    def turn(self, turn: Turn, cache: CacheRetention) -> list[Json]:
        messages = [self._reply(turn)] if turn.reply else []
        images: list[Content] = []
        for result in turn.results:
            text = text_of(result.content) or "(the image follows)"
            name = {"name": result.tool_name} if self.compat.requires_tool_result_name else {}
            messages.append({"role": "tool", "tool_call_id": result.tool_call_id, "content": text, **name})
            images += [block for block in result.content if isinstance(block, Image)]
        inputs = [Input([Text("The images from those tool results:"), *images])] if images else []
        inputs += turn.inputs
        alternates = self.compat.requires_alternating_roles
        if inputs and alternates:
            inputs = [Input([block for item in inputs for block in item.content])]
        if inputs and turn.results and (alternates or self.compat.requires_assistant_after_tool_result):
            messages.append({"role": "assistant", "content": "I have the tool results."})
        for item in inputs:
            if item.from_system and self.compat.supports_mid_convo_system_messages:
                messages.append({"role": self._system_role, "content": text_of(item.content)})
            else:
                messages.append(self._user(item.content))
        self._marked(messages[-1], cache)
        return messages

    @property
    def _system_role(self) -> str:
        return "developer" if self.model.reasoning and self.compat.supports_developer_role else "system"

    def _user(self, content: list[Content]) -> Json:
        parts = [
            {"type": "text", "text": block.text}
            if isinstance(block, Text)
            else {"type": "image_url", "image_url": {"url": data_url(block)}}
            for block in content
        ]
        return {"role": "user", "content": parts}

    def _reply(self, turn: Turn) -> Json:
        compat = self.compat
        text = "".join(block.text for block in turn.reply if isinstance(block, Text))
        thoughts = [block for block in turn.reply if isinstance(block, Thinking)]
        thinking = "".join(block.thinking for block in thoughts)
        signature = next((block.thinking_signature for block in thoughts if block.thinking_signature), "")
        empty = "" if compat.requires_non_null_assistant_content else None
        message: Json = {"role": "assistant", "content": text or empty}
        if thinking and compat.requires_thinking_as_text:
            message["content"] = f"<thinking>\n{thinking}\n</thinking>\n{text}"
        elif thinking and compat.thinking_format == "mistral":
            message["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}]
            message["content"] += [{"type": "text", "text": text}] if text else []
        elif signature in REASONING_FIELDS:
            message[signature] = thinking
        elif signature.startswith("[{"):
            message["reasoning_details"] = ANY.decode(signature)
        if compat.requires_reasoning_content_on_assistant_messages and self.model.reasoning:
            message.setdefault("reasoning_content", "")
        if turn.results:
            message["tool_calls"] = [self._call(block) for block in turn.reply if isinstance(block, ToolUse)]
            if self.model.id.startswith(("gemini-", "models/gemini-")):  # Google's own names, not a gateway's
                from pith.llm.codecs.gemini import UNSIGNED, is_gemini_3

                if is_gemini_3(self.model.id):
                    message["tool_calls"][0].setdefault("extra_content", _signed(UNSIGNED))
        return message

    def _call(self, call: ToolUse) -> Json:
        function = {"name": call.name, "arguments": encode(call.arguments).decode()}
        wire: Json = {"id": call.id, "type": "function", "function": function}
        if call.thought_signature and not call.thought_signature.startswith("{"):
            wire["extra_content"] = _signed(call.thought_signature)
        return wire

    def _marker(self, cache: CacheRetention) -> Json:
        if not self.compat.cache_control_format:
            return {}
        return cache_control(cache, bool(self.compat.supports_long_cache_retention))

    def _marked(self, message: Json, cache: CacheRetention) -> Json:
        if marker := self._marker(cache):
            if isinstance(message["content"], str):
                message["content"] = [{"type": "text", "text": message["content"]}]
            message["content"][-1] |= marker
        return message

    def _thinking(self, request: Request) -> Json:
        compat, on = self.compat, request.thinking != "off"
        word = self.effort(request.thinking)
        named = on or bool(self.model.thinking_level_map.get("off"))
        effort = {"reasoning_effort": word} if named and compat.supports_reasoning_effort else {}
        effort_if_on = effort if on else {}
        budget = max(0, min(request.budget(), request.max_tokens - ANSWER_TOKENS)) if on else None
        variables = {"enabled": on, "effort": word if named else None, "budget": budget}
        switch = {"type": "enabled" if on else "disabled"}
        fields: Json
        match compat.thinking_format:
            case "openai":
                fields = effort
            case "openrouter":
                fields = {"reasoning": {"effort": word}}
            case "deepseek" | "ant-ling":
                fields = {"thinking": switch, **effort_if_on}
            case "zai":
                fields = {"thinking": switch | ({"clear_thinking": False} if on else {}), **effort_if_on}
            case "together":
                fields = {"reasoning": {"enabled": on}, **effort_if_on}
            case "qwen":
                fields = {"enable_thinking": on, **effort_if_on}
            case "qwen-chat-template":
                fields = {"chat_template_kwargs": {"enable_thinking": on, "preserve_thinking": True}}
            case "chat-template":
                fields = present(chat_template_kwargs=_fill(compat.chat_template_kwargs, variables))
            case "baseten":
                fields = present(chat_template_args=_fill(compat.chat_template_args, variables), **effort)
            case "string-thinking":
                fields = {"thinking": word}
            case "mistral" if "magistral" in self.model.id:
                fields = {"prompt_mode": "reasoning"} if on else {}
            case "mistral":
                mapped = self.model.thinking_level_map.get(request.thinking)
                fields = present(reasoning_effort=mapped or ("high" if on else None))
        alias = "thinking_token_budget" if compat.supports_thinking_token_budget else None
        field = compat.thinking_token_budget_field or alias
        return fields | ({field: budget} if field and budget else {})


def _signed(signature: str) -> Json:
    return {"google": {"thought_signature": signature}}


def _fill(template: Json, variables: dict[str, Any]) -> Json | None:
    """Replace each `{"$var": "thinking.NAME"}` with its value, or drop it if it has none."""
    filled = {}
    for name, value in template.items():
        if not (isinstance(value, dict) and "$var" in value):
            filled[name] = value
        elif variables["enabled"] or not value.get("omitWhenOff"):
            filled |= present(**{name: variables.get(str(value["$var"]).removeprefix("thinking."))})
    return filled or None
