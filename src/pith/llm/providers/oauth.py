"""The two sign-ins that admit an app under its own name: ChatGPT and OpenRouter."""

import asyncio
import os
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from urllib.parse import parse_qsl, urlencode

from msgspec import Struct
from oauthlib.common import generate_token
from oauthlib.oauth2 import WebApplicationClient

from pith.llm.providers.access import Access
from pith.llm.providers.browser import RedirectListener
from pith.llm.providers.credentials import Credential
from pith.llm.providers.web import fetch_json
from pith.types.errors import PithError, ProviderError
from pith.workspace import make_private_folder

Ask = Callable[[str], Awaitable[str | None]]
"""Shows the address, and returns what the user pastes. It is cancelled if the browser is first."""

_OPENAI = "https://auth.openai.com"
_OPENROUTER = "https://openrouter.ai"
_RESOURCE = "https://api.openai.com/v1"
_PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPES = ["openid", "profile", "email", "offline_access", "resource.invoke", _PLAN_SCOPE]
_CHATGPT_PORT = 1455
_GRACE_SECONDS = 3


class _Tokens(Struct):
    access_token: str
    expires_in: float
    refresh_token: str | None = None
    scope: str | None = None


class _Key(Struct):
    key: str


async def sign_in(access: Access, provider: str, ask: Ask) -> None:
    flow = {"openai": _chatgpt, "openrouter": _openrouter}[provider]
    await access.store.put(provider, await flow(access, ask))


async def refresh(access: Access, provider: str, valid_for: float) -> Credential:
    """A refresh token works once, so this runs under the file's lock and first looks at what others did."""
    again = f"Run `pith auth login {provider}`."

    async def renew(current: Credential | None) -> Credential | None:
        if current is None or not current.expires_within(valid_for):
            return current
        if provider != "openai" or not current.refresh or not current.client_id:
            raise PithError(f"The sign-in to {provider} has expired. {again}")
        client = WebApplicationClient(current.client_id)
        form = client.prepare_refresh_body(
            refresh_token=current.refresh, client_id=client.client_id, resource=_RESOURCE
        )
        try:
            return await _chatgpt_tokens(access, form, current)
        except ProviderError as error:
            if error.retryable:
                raise
            raise PithError(f"The sign-in to {provider} could not be renewed ({error}). {again}") from None

    # Were it cancelled between the answer and the save, the only valid refresh token would be lost.
    renewal = asyncio.ensure_future(access.store.change(provider, renew))
    try:
        renewed = await asyncio.shield(renewal)
    except asyncio.CancelledError:
        with suppress(PithError, TimeoutError):  # The process may be about to exit.
            await asyncio.wait_for(asyncio.shield(renewal), _GRACE_SECONDS)
        raise
    if renewed is None or not renewed.access:
        raise PithError(f"You are signed out of {provider}. {again}")
    return renewed


async def _chatgpt(access: Access, ask: Ask) -> Credential:
    client = WebApplicationClient("dynamic_agent_client")
    state, verifier = generate_token(), client.create_code_verifier(64)
    listener = RedirectListener(
        "/auth/callback", port=_CHATGPT_PORT, accept=lambda query: query.get("state") == state
    )
    async with AsyncExitStack() as stack:
        try:
            await stack.enter_async_context(listener)
        except PithError:
            listener.port = 0
            await stack.enter_async_context(listener)
        url = client.prepare_request_uri(
            f"{_OPENAI}/api/accounts/authorize",
            redirect_uri=listener.url,
            scope=" ".join(_SCOPES),
            state=state,
            code_challenge=client.create_code_challenge(verifier, "S256"),
            code_challenge_method="S256",
            nonce=generate_token(),
            resource=_RESOURCE,
            agent_name_hint="pith",
            ext_agent_host_id=_host_id(access),
        )
        answer = _query(await listener.wait(ask(_openai_origin(access) + url.removeprefix(_OPENAI))))
    if answer.get("state") != state or not answer.get("client_id"):
        raise PithError("That is not this sign-in's address. Start again, and paste the whole final address.")
    client.client_id = answer["client_id"]  # Registered for this user by the request above.
    form = client.prepare_request_body(
        answer["code"], listener.url, code_verifier=verifier, resource=_RESOURCE
    )
    credential = await _chatgpt_tokens(access, form, Credential(client_id=client.client_id, scopes=_SCOPES))
    if _PLAN_SCOPE not in (credential.scopes or ()):
        raise PithError("The sign-in did not allow use of your ChatGPT plan. Try again, or use an API key.")
    return credential


async def _chatgpt_tokens(access: Access, form: str, before: Credential) -> Credential:
    url = f"{_openai_origin(access)}/api/accounts/oauth/token"
    tokens = await fetch_json(url, _Tokens, post=form, proxy=access.proxy)
    return Credential(
        type="oauth",
        access=tokens.access_token,
        refresh=tokens.refresh_token or before.refresh or "",
        expires=int((time.time() + tokens.expires_in) * 1000),
        client_id=before.client_id,
        scopes=before.scopes if tokens.scope is None else tokens.scope.split(),
    )


async def _openrouter(access: Access, ask: Ask) -> Credential:
    origin = access.env.get("PITH_OPENROUTER_AUTH_URL") or _OPENROUTER
    client = WebApplicationClient("")
    verifier = client.create_code_verifier(64)
    # OpenRouter returns no `state`, so the path is what others cannot guess.
    async with RedirectListener(f"/callback/{generate_token()}") as listener:
        challenge = client.create_code_challenge(verifier, "S256")
        query = urlencode(
            {"callback_url": listener.url, "code_challenge": challenge, "code_challenge_method": "S256"}
        )
        answer = _query(await listener.wait(ask(f"{origin}/auth?{query}")))
    proof = {"code": answer["code"], "code_verifier": verifier, "code_challenge_method": "S256"}
    issued = await fetch_json(f"{origin}/api/v1/auth/keys", _Key, post=proof, proxy=access.proxy)
    return Credential(type="api_key", key=issued.key)


def _query(text: str) -> dict[str, str]:
    """Of the address that a sign-in ended on. A bare code will do for one."""
    answer = dict(parse_qsl(text.rpartition("?")[2].partition("#")[0])) if "=" in text else {"code": text}
    if "code" not in answer:
        reason = answer.get("error_description") or answer.get("error") or "that address has no code in it"
        raise PithError(f"The sign-in failed: {reason}.")
    return answer


def _openai_origin(access: Access) -> str:
    return access.env.get("PITH_OPENAI_AUTH_URL") or _OPENAI


def _host_id(access: Access) -> str:
    """A random name for this installation, which OpenAI requires to stay the same."""
    path = os.path.join(os.path.dirname(access.store.path or "."), "pith", "host-id")
    with suppress(FileNotFoundError, ValueError), open(path) as file:
        return uuid.UUID(file.read().strip()).urn
    fresh = uuid.uuid4()
    make_private_folder(os.path.dirname(path))
    with open(path, "w") as file:
        file.write(f"{fresh}\n")
    return fresh.urn
