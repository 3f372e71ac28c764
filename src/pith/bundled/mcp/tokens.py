"""The bearer token that goes with each HTTP request: a provider's, or an OAuth one kept fresh."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp.client import oauth

from pith.bundled.mcp.config import Json
from pith.bundled.mcp.credentials import Credentials

if TYPE_CHECKING:
    from pith.bundled.mcp.server import Server

_EXPIRY_MARGIN_SECONDS = 30


def http_auth(server: "Server") -> oauth.BearerAuth | None:
    entry, models = server.definition.entry, server.agent.models
    if auth := entry.auth:
        return oauth.BearerAuth(lambda: models.access.key(models.provider(auth.provider)))
    if not entry.uses_oauth:
        return None
    tokens = _Tokens(server)
    # Plain HTTP is for servers that want no token: signing in to one is refused.
    return oauth.BearerAuth(tokens.current, on_unauthorized=tokens.renew, allow_insecure_http=True)


async def configured_secret(server: "Server") -> str | None:
    secret = server.definition.entry.oauth.client_secret
    return secret and (await server.resolve({"clientSecret": secret}))["clientSecret"]


def with_tokens(record: Json, tokens: oauth.Tokens) -> Json:
    fields = tokens.model_dump(include={"access_token", "token_type", "refresh_token"}, exclude_none=True)
    record = record | {"tokens": fields | {"scope": " ".join(tokens.scopes)}}
    record.pop("tokensExpireAt", None)
    return record | ({"tokensExpireAt": int(tokens.expires_at * 1000)} if tokens.expires_at else {})


class _Tokens:
    """Read from disk for each request, so that a sign-in made elsewhere applies at once."""

    def __init__(self, server: "Server") -> None:
        self._server = server
        self._credentials = Credentials(server.agent.config.agent_dir, server.definition)

    async def current(self) -> str | None:
        record = self._credentials.read()
        token = _access_token(record)
        expiry = record.get("tokensExpireAt")
        if token and expiry and expiry / 1000 < time.time() + _EXPIRY_MARGIN_SECONDS:
            await self.renew(token)
            return _access_token(self._credentials.read())
        return token

    async def renew(self, spent: str) -> None:
        # Shielded: a refresh cut short would lose the new refresh token.
        await asyncio.shield(self._renew(spent))

    async def _renew(self, spent: str) -> None:
        async with self._credentials.refresh_lock():
            record = self._credentials.read()
            if _access_token(record) == spent and (tokens := await self._refreshable(record)):
                context = oauth.StepContext(server_url=self._server.definition.entry.url)
                with suppress(oauth.AuthorizationRequiredError):  # the server's 401 then asks for a sign-in
                    renewed = await oauth.OAuthSteps().refresh(context, tokens)
                    self._credentials.write(with_tokens(record, renewed))

    async def _refreshable(self, record: Json) -> oauth.Tokens | None:
        entry = self._server.definition.entry
        discovery, client = record.get("discovery", {}), record.get("clientInformation", {})
        metadata = discovery.get("authorizationServerMetadata")
        client_id = entry.oauth.client_id or client.get("client_id")
        # A client named by a URL is another product's published identity, which pith does not assume.
        if not (metadata and client_id) or (client_id.startswith("https://") and not entry.oauth.client_id):
            return None
        secret = (
            await configured_secret(self._server) if entry.oauth.client_id else client.get("client_secret")
        )
        return oauth.Tokens(
            access_token=record["tokens"]["access_token"],
            refresh_token=record["tokens"].get("refresh_token"),
            scopes=record["tokens"].get("scope", "").split(),
            authorization_server=oauth.AuthorizationServerMetadata.model_validate(metadata),
            resource=discovery.get("resourceMetadata", {}).get("resource"),
            client=oauth.RegisteredClient(
                issuer=metadata["issuer"],
                client_id=client_id,
                client_secret=secret,
                token_endpoint_auth_method=client.get("token_endpoint_auth_method") if secret else "none",
            ),
        )


def _access_token(record: Json) -> str | None:
    token: str | None = record.get("tokens", {}).get("access_token")
    return token
