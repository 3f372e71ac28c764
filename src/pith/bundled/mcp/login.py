"""Signing in to a server through the browser, with the SDK's OAuth steps."""

import asyncio
from dataclasses import replace
from urllib.parse import urlsplit

from mcp.client import oauth

from pith.api import Agent, Cancelled, PithError
from pith.api.providers import RedirectListener, fetch_json, open_browser
from pith.bundled.mcp.config import Json, is_secure
from pith.bundled.mcp.credentials import Credentials
from pith.bundled.mcp.server import Server
from pith.bundled.mcp.tokens import configured_secret, with_tokens

_WAIT_SECONDS = 600  # after which the SDK holds the request to have expired


async def sign_in(agent: Agent, server: Server) -> None:
    entry = server.definition.entry
    try:
        if not is_secure(entry.url):
            raise PithError("its url must use https")
        if entry.oauth.client_registration == "cimd":
            raise PithError(
                'pith publishes no client document. Set oauth.clientId, or clientRegistration "dcr"'
            )
        await _authorize(agent, server)
    except Cancelled:
        raise
    except oauth.PreRegistrationRequiredError as error:
        advice = f"register a client at {error.issuer}, then set oauth.clientId and oauth.callbackPort"
        raise PithError(f'Cannot sign in to MCP server "{server.name}": {advice}') from None
    except (oauth.OAuthError, PithError, ValueError) as error:
        raise PithError(f'Cannot sign in to MCP server "{server.name}": {error}') from None


async def _authorize(agent: Agent, server: Server) -> None:
    entry, steps = server.definition.entry, oauth.OAuthSteps()
    given, credentials = entry.oauth, Credentials(agent.config.agent_dir, server.definition)
    address = urlsplit(given.callback_url or "http://127.0.0.1/callback")
    states: list[str] = []
    async with RedirectListener(
        address.path or "/",
        host=address.hostname or "",
        port=address.port or given.callback_port or 0,
        accept=lambda query: query.get("state") in states,
    ) as listener:
        netloc = address.netloc if address.port else f"{address.netloc}:{listener.port}"
        settings = oauth.ServerSettings(
            redirect_uri=address._replace(netloc=netloc).geturl(),
            allow_fixed_redirect_uri=True,  # the form that Pi's users have registered
            scopes=given.scope.split() if given.scope else None,
        )
        challenge = getattr(server.failure, "challenge", None)
        granted = credentials.read().get("tokens", {}).get("scope", "")
        context = oauth.StepContext(
            server_url=entry.url,
            settings=settings,
            client_name=given.client_name or "pith",
            challenge=challenge,
            additional_scopes=granted.split() if challenge and challenge.insufficient_scope else (),
        )
        if given.auth_server_metadata_url:
            document = await fetch_json(given.auth_server_metadata_url, Json)
            metadata = oauth.AuthorizationServerMetadata.model_validate(document)
            discovery = oauth.Discovery(authorization_server=metadata, resource=entry.url)
        else:
            discovery = await steps.discover(context)
        if given.client_id:
            issuer, secret = discovery.authorization_server.issuer, await configured_secret(server)
            own = oauth.RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=secret)
            context = replace(context, settings=replace(settings, client=own))
        scopes = await steps.select_scopes(context, discovery)
        client = await steps.get_client(context, discovery, scopes)
        pending = await steps.start_authorization(context, discovery, client, scopes)
        states.append(pending.state)
        callback = await _redirect(agent, server, listener, pending.url)
    tokens = await steps.finish_authorization(context, pending, callback)
    credentials.write(with_tokens(_record(entry.url, pending), tokens))


async def _redirect(agent: Agent, server: Server, listener: RedirectListener, url: str) -> str:
    """The address that the browser ends on: it arrives by itself, or is pasted from another machine."""
    agent.ui.notify(f'Sign in to MCP server "{server.name}" in your browser:\n{url}')
    open_browser(url)
    pasted = [agent.ui.input("Or paste the address that the browser ends on")] if agent.ui.can_ask else []
    try:
        return await asyncio.wait_for(listener.wait(*pasted), _WAIT_SECONDS)
    except TimeoutError:
        raise PithError("the browser did not come back") from None


def _record(url: str, pending: oauth.PendingAuthorization) -> Json:
    server = pending.discovery.authorization_server
    metadata = server.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    fields = {"client_id", "client_secret", "token_endpoint_auth_method"}
    return {
        "serverUrl": url,
        "discovery": {
            "authorizationServerUrl": server.issuer,
            "authorizationServerMetadata": metadata,
            "resourceMetadata": {
                "resource": pending.discovery.resource,
                "authorization_servers": [server.issuer],
            },
        },
        "clientInformation": pending.client.model_dump(include=fields, exclude_none=True)
        | {"redirect_uris": [pending.redirect_uri]},
    }
