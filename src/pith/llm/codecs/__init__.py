"""One codec for each wire API, free of I/O and imported on first use."""

from importlib import import_module
from typing import Any

from msgspec.structs import replace

from pith.llm.codecs.base import Decoder, Encoder
from pith.llm.draft import Draft
from pith.llm.model import Model
from pith.types.errors import ProviderError

_MISTRAL = {
    "max_tokens_field": "max_tokens",
    "supports_usage_in_streaming": False,
    "requires_short_tool_ids": True,
    "requires_tool_result_name": True,
    "requires_assistant_after_tool_result": True,
    "thinking_format": "mistral",
}
# An API's name gives its module, and the quirks that set it apart from that module's main API.
APIS: dict[str, tuple[str, dict[str, Any]]] = {
    "openai-completions": ("completions", {}),
    "openai-responses": ("responses", {}),
    "anthropic-messages": ("anthropic", {}),
    "google-generative-ai": ("google", {}),
    "bedrock-converse-stream": ("bedrock", {}),
    "mistral-conversations": ("completions", _MISTRAL),
    "azure-openai-responses": ("responses", {"key_header": "api-key"}),
    "openai-codex-responses": ("responses", {"supports_max_output_tokens": False}),
    "google-vertex": ("google", {}),
}


def encoder(model: Model, *, chatgpt: bool = False) -> Encoder:
    kind: type[Encoder] = _module(model).RequestEncoder
    return kind(model, replace(model.compat, **APIS[model.api][1]), chatgpt)


def decoder(draft: Draft) -> Decoder:
    kind: type[Decoder] = _module(draft.model).ReplyDecoder
    return kind(draft)


def _module(model: Model) -> Any:
    if model.api not in APIS:
        raise ProviderError("invalid", f"Unknown api {model.api!r}. Use one of: {', '.join(APIS)}")
    return import_module(f"{__name__}.{APIS[model.api][0]}")
