"""Asks Ollama, llama.cpp, LM Studio and vLLM which models they serve, and with what windows."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from pith.llm.providers.access import Access
from pith.llm.providers.provider import Provider
from pith.llm.providers.vendors import Fields, thinking_fields
from pith.llm.providers.web import Server
from pith.types.errors import PithError

_ANSWER_SECONDS = 3.0
_LOAD_SECONDS = 180.0


async def discover(access: Access, providers: list[Provider]) -> None:
    await asyncio.gather(*(_discover(access, provider) for provider in providers))


async def _discover(access: Access, provider: Provider) -> None:
    found: list[Fields] = []
    for root in provider.servers:
        with suppress(PithError):  # Nothing listens there, or something else does.
            server = Server(root, await access.key(provider), access.proxy, _ANSWER_SECONDS)
            entries = await _READERS[provider.id](server)
            found = [{**entry, "baseUrl": root + "/v1"} for entry in entries]
        if found:
            break
    provider.discovered = sorted(found, key=lambda entry: (not entry["tools"], not entry["loaded"]))


async def load(access: Access, provider: Provider, model_id: str, on_wait: Callable[[str], None]) -> None:
    """Have the server load a model whose window is not yet settled, and ask again."""
    entry = next((entry for entry in provider.discovered if entry["id"] == model_id), None)
    if entry is None or entry["settled"]:
        return
    entry["settled"] = True  # Even if it fails, so that nobody waits twice.
    on_wait(f"Waiting for {provider.name} to load {model_id}")
    path, post = {
        "ollama": ("/api/generate", {"model": model_id, "stream": False}),
        "lmstudio": ("/api/v1/models/load", {"model": model_id}),
        "llama.cpp": (f"/props?model={quote(model_id, safe='')}", None),
    }[provider.id]
    with suppress(PithError):  # The first real request reports a model that cannot load.
        root, key = entry["baseUrl"].removesuffix("/v1"), await access.key(provider)
        await Server(root, key, access.proxy, _LOAD_SECONDS).ask(path, dict[str, Any], post)
        await _discover(access, provider)


def _entry(
    model_id: str,
    window: int | None,
    most: int | None = None,
    *,
    loaded: bool = True,
    images: bool = False,
    tools: bool = True,
) -> Fields:
    """`window` is what the server will really use. Until that is known, `most` stands in for it."""
    entry: Fields = {"id": model_id, "loaded": loaded, "settled": loaded or bool(window), "tools": tools}
    if size := window or most:
        entry |= {"contextWindow": size, "maxTokens": max(1, min(size // 2, 16_384))}
    return entry | {"input": ["text", "image"] if images else ["text"]}


class _OllamaModel(Struct):
    name: str
    context_length: int | None = None


class _OllamaList(Struct):
    models: list[_OllamaModel] | None = None


class _OllamaDetails(Struct):
    parameters: str = ""
    capabilities: tuple[str, ...] = ("completion", "tools")
    model_info: dict[str, Any] | None = None


async def _ollama(server: Server) -> list[Fields]:
    installed = (await server.ask("/api/tags", _OllamaList)).models or []
    running = {m.name: m.context_length for m in (await server.ask_or("/api/ps", _OllamaList())).models or ()}
    shown = await asyncio.gather(
        *(server.ask_or("/api/show", _OllamaDetails(), {"model": m.name}) for m in installed)
    )
    entries = []
    for model, details in zip(installed, shown, strict=True):
        can = details.capabilities
        sizes = (size for key, size in (details.model_info or {}).items() if key.endswith(".context_length"))
        trained = next((size for size in sizes if isinstance(size, int)), None)
        configured = _number_after(details.parameters.split(), "num_ctx")
        window = running.get(model.name) or (configured and min(configured, trained or configured))
        if "completion" in can:
            loaded = model.name in running
            entry = _entry(
                model.name, window, trained, loaded=loaded, images="vision" in can, tools="tools" in can
            )
            entries.append(entry | {"reasoning": "thinking" in can})
    return entries


class _Status(Struct):
    value: str = "loaded"
    args: list[str] = []


class _Served(Struct):
    """An entry of `/v1/models`, with what llama.cpp, LM Studio and vLLM each add to it."""

    id: str
    owned_by: str = ""
    status: _Status | None = None
    architecture: dict[str, Any] = {}
    meta: dict[str, Any] | None = None
    max_model_len: int | None = None
    type: str = "llm"
    state: str = "loaded"
    capabilities: list[str] = []
    loaded_context_length: int | None = None
    max_context_length: int | None = None


class _ServedList(Struct):
    data: list[_Served]


class _Generation(Struct):
    n_ctx: int | None = None


class _Props(Struct):
    default_generation_settings: _Generation | None = None
    models_autoload: bool = True
    modalities: dict[str, bool] = {}
    chat_template: str = ""
    chat_template_caps: dict[str, Any] = {}


async def _llama_cpp(server: Server) -> list[Fields]:
    served = [m for m in (await server.ask("/v1/models", _ServedList)).data if m.owned_by == "llamacpp"]
    general = await server.ask_or("/props", _Props()) if served else _Props()
    entries = []
    for model in served:
        status = model.status or _Status()
        loaded = status.value in ("loaded", "sleeping")
        if "text" not in model.architecture.get("output_modalities", ["text"]):
            continue
        if loaded:
            path = f"/props?model={quote(model.id, safe='')}&autoload=false"
            props = await server.ask_or(path, _Props()) if model.status else general
            window = (props.default_generation_settings or _Generation()).n_ctx
            trained = (model.meta or {}).get("n_ctx_train")
            entry = _entry(model.id, window, trained, images=props.modalities.get("vision", False))
            entries.append(entry | _template_fields(props))
        elif general.models_autoload and status.value != "downloading":
            images = "image" in model.architecture.get("input_modalities", ())
            entries.append(
                _entry(model.id, None, _number_after(status.args, "--ctx-size"), loaded=False, images=images)
            )
    return entries


def _template_fields(props: _Props) -> Fields:
    """What the model's chat template demands, and the variables by which it switches thinking."""
    compat: Fields = {"requiresAlternatingRoles": "must alternate" in props.chat_template}
    variables: Fields = {"enable_thinking": {"$var": "thinking.enabled"}}
    if efforts := props.chat_template_caps.get("reasoning_effort_levels"):
        variables["reasoning_effort"] = {"$var": "thinking.effort", "omitWhenOff": "none" not in efforts}
    elif "enable_thinking" not in props.chat_template:
        return {"compat": compat}
    compat |= {"thinkingFormat": "chat-template", "chatTemplateKwargs": variables}
    return {"reasoning": True, "compat": compat, **thinking_fields(["none", *(efforts or ["medium"])])}


async def _lm_studio(server: Server) -> list[Fields]:
    return [
        _entry(
            model.id,
            model.loaded_context_length,
            model.max_context_length,
            loaded=model.state == "loaded",
            images=model.type == "vlm",
            tools="tool_use" in model.capabilities,
        )
        for model in (await server.ask("/api/v0/models", _ServedList)).data
        if model.type in ("llm", "vlm")
    ]


async def _vllm(server: Server) -> list[Fields]:
    served = (await server.ask("/v1/models", _ServedList)).data
    return [_entry(m.id, m.max_model_len) for m in served if m.max_model_len or m.owned_by == "vllm"]


def _number_after(words: list[str], name: str) -> int | None:
    value = dict(pairwise(words)).get(name, "")
    return int(value) if value.isdecimal() else None


_READERS: dict[str, Callable[[Server], Awaitable[list[Fields]]]] = {
    "ollama": _ollama,
    "llama.cpp": _llama_cpp,
    "lmstudio": _lm_studio,
    "vllm": _vllm,
}
