"""`/llama`: list, download, load and unload the models of a llama.cpp router."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from pith.api import Agent, Cancelled, Choice, Extension, PithError, ProviderError, Record
from pith.api.providers import Server
from pith.bundled.llama.hub import Hub
from pith.bundled.llama.router import Report, Router, RouterModel

ext = Extension()

_PROVIDER = "llama.cpp"
_REQUEST_SECONDS = 30.0
_REPOSITORY = r"[\w.-]+/[\w.-]+(:[\w.-]+)?"


class RouterState(Record, frozen=True):
    address: str
    models: dict[str, str]

    def __str__(self) -> str:
        rows = [f"  {state:<12}{name}" for name, state in self.models.items()]
        return "\n".join([f"llama.cpp at {self.address}", *(rows or ["  no models"])])


@ext.command
async def llama(
    agent: Agent,
    action: Literal["list", "load", "unload", "download"] | None = None,
    model: str | None = None,
) -> RouterState:
    """List, download, load and unload a llama.cpp router's models"""
    router = await _connect(agent)
    if action is None and agent.ui.can_ask:
        action, model = await _ask_what_to_do(agent, router)
    if action == "download":
        await _with_progress(agent, "Downloading", router.download, await _choose_download(agent, model))
    elif action == "load":
        model = model or await _choose(agent, router, running=False)
        await _load(agent, router, model)
    elif action == "unload":
        await router.unload(model or await _choose(agent, router, running=True))
    await agent.models.discover(_PROVIDER)
    provider, current = agent.models.provider(_PROVIDER), agent.model
    if action == "load" and model and provider.has(model):
        loaded = provider.model(model)
        if current is None or current.key == loaded.key:  # a first model, or the real window of this one
            agent.set_model(loaded)
    return RouterState(router.server.root, {model.id: model.state for model in await router.models()})


async def _connect(agent: Agent) -> Router:
    provider = agent.models.provider(_PROVIDER)
    key = await agent.models.access.key(provider)
    for root in provider.servers:
        with suppress(ProviderError):
            router = Router(Server(root, key, agent.models.access.proxy, _REQUEST_SECONDS))
            await router.models()
            return router
    raise PithError(
        f"No llama.cpp router answers at {' or '.join(provider.servers)}. Start llama-server without a "
        "model, or give its address in LLAMA_BASE_URL or with `/login llama.cpp`."
    )


async def _ask_what_to_do(
    agent: Agent, router: Router
) -> tuple[Literal["load", "unload", "download"], str | None]:
    models = {model.id: model for model in await router.models()}
    choices = [*map(_choice, models.values()), Choice("", "Download a model…")]
    name = await _select(agent, f"llama.cpp at {router.server.root}: load or unload", choices)
    if not name:
        return "download", None
    return "unload" if models[name].running or models[name].state == "downloading" else "load", name


async def _choose(agent: Agent, router: Router, *, running: bool) -> str:
    choices = [_choice(model) for model in await router.models() if model.running == running]
    if not choices:
        raise PithError(f"There is no model to {'unload' if running else 'load'}.")
    return await _select(agent, "Model", choices)


async def _load(agent: Agent, router: Router, name: str) -> None:
    if (await router.find(name)).running:
        return
    running = [model.id for model in await router.models() if model.running]
    if running and agent.ui.can_ask:  # Other clients may be using them, so they are never unloaded unasked.
        answers = [Choice("keep", "Keep loaded"), Choice("unload", "Unload first")]
        if await _select(agent, f"Already loaded: {', '.join(running)}", answers) == "unload":
            for other in running:
                await router.unload(other)
    await _with_progress(agent, "Loading", router.load, name)


async def _choose_download(agent: Agent, wanted: str | None) -> str:
    exact = wanted and re.fullmatch(_REPOSITORY, wanted)
    if wanted and exact and (exact[1] or not agent.ui.can_ask):
        return wanted
    if not agent.ui.can_ask:
        raise PithError("Name what to download: /llama download owner/repository[:quantisation]")
    if wanted is None:
        wanted = await agent.ui.input("Search Hugging Face, or give owner/repository[:quantisation]")
        if not wanted or not wanted.strip():
            raise Cancelled
        return await _choose_download(agent, wanted.strip())
    hub = Hub(agent.models.env, agent.models.access.proxy)
    if not exact:
        found = [Choice(hit.id, detail=f"{hit.downloads:,} downloads") for hit in await hub.search(wanted)]
        if not found:
            raise PithError(f'Hugging Face has no GGUF model that matches "{wanted}".')
        wanted = await _select(agent, "Repository", found)
    repository = await hub.repository(wanted)
    if repository.gated:
        note = f"Ask for access at {hub.address}/{wanted}, and start the router with HF_TOKEN set."
        if not await agent.ui.confirm("This repository is gated. Download it?", note):
            raise Cancelled
    sizes = repository.quantisations().items()
    choices = [Choice(name, detail=f"{size / 1e9:.1f} GB", current=name == "Q4_K_M") for name, size in sizes]
    return f"{wanted}:{await _select(agent, 'Quantisation', choices)}" if choices else wanted


async def _with_progress(
    agent: Agent, verb: str, work: Callable[[str, Report], Awaitable[None]], name: str
) -> None:
    try:
        await work(name, lambda fraction: agent.ui.progress("llama", f"{verb} {name}", fraction))
    finally:
        agent.ui.progress("llama", None)


async def _select(agent: Agent, title: str, choices: list[Choice]) -> str:
    if not agent.ui.can_ask:
        raise PithError(f"Name a model: {', '.join(choice.value for choice in choices)}")
    value = await agent.ui.select(title, choices)
    if value is None:
        raise Cancelled
    return value


def _choice(model: RouterModel) -> Choice:
    return Choice(model.id, detail=f"{model.state}  {model.source}".strip())
