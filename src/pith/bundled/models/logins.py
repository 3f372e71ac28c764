"""`/login` and `/logout`."""

from collections.abc import Awaitable
from typing import Annotated

from pith.api import Agent, Cancelled, Choice, Pick, PithError, Record
from pith.api.providers import Credential, Provider, open_browser, resolve_value, variables_in
from pith.bundled.models.choosing import use

_LOCAL = "local"


class Outcome(Record, frozen=True):
    provider: str
    message: str

    def __str__(self) -> str:
        return self.message


def _provider_choices(agent: Agent) -> list[Choice]:
    def choice(provider: Provider) -> Choice:
        vendor, source = provider.vendor, agent.models.access.source(provider)
        route = "address" if provider.local else f"{vendor.login}, or API key" if vendor.login else "API key"
        detail = f"set up ({source})" if source and not provider.local else route
        return Choice(
            provider.id, provider.name, detail, keywords=f"{provider.id} {vendor.foreign_login or ''}"
        )

    providers = agent.models.all()
    local = Choice(_LOCAL, "A local server", "find Ollama, llama.cpp, LM Studio or vLLM")
    first = [provider for provider in providers if provider.vendor.login or provider.id == "anthropic"]
    rest = [provider for provider in providers if provider not in first]
    return [*map(choice, first), local, *map(choice, rest)]


def _stored_choices(agent: Agent) -> list[Choice]:
    store = agent.models.credentials
    store.reload()
    return [Choice(provider.id, provider.name) for provider in agent.models.all() if store.get(provider.id)]


async def login(
    agent: Agent, provider: Annotated[str, Pick("Connect a provider", _provider_choices)]
) -> Outcome:
    """Sign in to a provider, or store its API key"""
    if provider == _LOCAL and not agent.models.find(_LOCAL):
        return await _find_local(agent)
    found = agent.models.provider(provider)
    if not agent.ui.can_ask:
        raise PithError(f"/login needs someone to ask. Run `pith auth login {found.id}`.")
    with_account = False
    if found.vendor.login:
        method = await _given(agent.ui.select(found.name, [found.vendor.login, "Use an API key"]))
        with_account = method == found.vendor.login
    message = await connect(agent, found, with_account=with_account)
    if agent.model is None or not agent.models.has_credentials(agent.model.provider):
        message += await _start_using(agent, agent.models.provider(found.id))
    return Outcome(found.id, message)


async def logout(
    agent: Agent, provider: Annotated[str, Pick("Remove credentials", _stored_choices)]
) -> Outcome:
    """Remove a provider's stored credentials"""
    models, store = agent.models, agent.models.credentials
    named_as_is = models.unsupported(provider) or provider in store.entries
    name = provider if named_as_is else models.provider(provider).id
    found = models.find(name)
    stored = store.get(name) is not None
    if stored:
        await store.put(name, None)
        models.reload()
    label = found.name if found else name
    message = f"Removed the credentials for {label}." if stored else f"Nothing is stored for {label}."
    if store.holds_foreign_login(name):
        message += " Pi's own sign-in is left as it is."
    if found and not found.local and (source := models.access.source(found)):
        message += f" It still has a key from {source}."
    return Outcome(name, message)


async def connect(agent: Agent, provider: Provider, *, with_account: bool, browser: bool = True) -> str:
    """Get a credential from the user and store it. Returns what to tell them."""
    models = agent.models
    if with_account:
        await _sign_in(agent, provider, browser)
    else:
        ask = _ask_address if provider.local else _ask_key
        await models.credentials.put(provider.id, await ask(agent, provider))
    models.reload()
    if not provider.local:
        return f"Saved the credentials for {provider.name} in {models.credentials.path}."
    await models.discover(provider.id)
    provider = models.provider(provider.id)
    return f"Saved the address {provider.servers[0]}. Models found there: {len(provider.discovered)}."


async def _sign_in(agent: Agent, provider: Provider, browser: bool) -> None:
    from pith.api.providers import sign_in

    async def ask(url: str) -> str | None:
        agent.ui.notify(f"To sign in, open this address in a browser on any machine:\n{url}")
        if browser:
            open_browser(url)
        return await agent.ui.input("If the last page fails to load, paste its address here")

    await sign_in(agent.models.access, provider.id, ask)


async def _ask_key(agent: Agent, provider: Provider) -> Credential:
    vendor, env = provider.vendor, agent.models.env
    if vendor.foreign_login:
        agent.ui.notify(
            f"Signing in with {vendor.foreign_login} is not offered: it needs another product's client id. "
            "An API key works."
        )
    key = await _given(
        agent.ui.input(f"{provider.name} API key", "a key, $VARIABLE or !command", secret=True)
    )
    if key.startswith("!"):
        agent.models.access.forget_outputs()
        await resolve_value(key, env, "the key")
    else:
        key = key.strip("\"'")
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise PithError("That is no API key: it has a space or an odd character. Nothing was saved.")
        for name in variables_in(key):
            if not env.get(name):
                agent.ui.notify(f"${name} is not set. If the key holds a `$`, type that as `$$`.", "warning")
    before = agent.models.credentials.get(provider.id)
    variables = dict(before.env) if before else {}
    for name in _account_variables(agent, provider):
        if not env.get(name):
            variables[name] = await _given(agent.ui.input(name, variables.get(name, "")), variables.get(name))
    return Credential("api_key", key, variables)


def _account_variables(agent: Agent, provider: Provider) -> list[str]:
    """What a provider needs, beside its key, to know its address."""
    address = provider.config.base_url or provider.vendor.base_url
    if provider.id == "azure" and not address and not agent.models.env.get("AZURE_OPENAI_RESOURCE_NAME"):
        return ["AZURE_OPENAI_BASE_URL"]
    return variables_in(address)


async def _ask_address(agent: Agent, provider: Provider) -> Credential:
    usual = provider.servers[0]
    address = await _given(agent.ui.input(f"Address of {provider.name} (Enter for {usual})", usual), usual)
    key = await agent.ui.input("API key (Enter for none)", secret=True)
    if key is None and agent.ui.can_ask:
        raise Cancelled
    return Credential(
        "api_key", (key or "").strip() or None, {provider.vendor.address_variable or "": address}
    )


async def _find_local(agent: Agent) -> Outcome:
    if agent.models.offline:
        raise PithError("pith does not look for local servers when offline. Name one, as in `/login ollama`.")
    await agent.models.discover()
    running = [provider for provider in agent.models.all() if provider.discovered]
    if not running:
        places = ", ".join(f"{p.name} at {p.servers[0]}" for p in agent.models.all() if p.local)
        raise PithError(f"Found no model in {places}. Start one, or give its address with `/login ollama`.")
    found = f"Found {' and '.join(provider.name for provider in running)}."
    return Outcome(running[0].id, found + await _start_using(agent, running[0]))


async def _start_using(agent: Agent, provider: Provider) -> str:
    model = provider.default_model()
    if model is None:
        return ""
    await use(agent, model)
    return f" Using {model.key}."


async def _given(question: Awaitable[str | None], default: str | None = None) -> str:
    answer = await question
    if answer is None or not (answer := answer.strip() or default):
        raise Cancelled
    return answer
