"""The SDK's message streams over HTTP, and the failures that only HTTP has."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import httpx2
from mcp import ConnectionClosedError
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from pith.api import VERSION, explain
from pith.bundled.mcp.config import Definition
from pith.bundled.mcp.errors import ServerError, SignInNeeded
from pith.bundled.mcp.tokens import http_auth

if TYPE_CHECKING:
    from pith.bundled.mcp.server import Server

_MAX_EVENT_BYTES = 256 << 20
_CONNECT_SECONDS = 30


class _Refused(httpx2.RequestError):
    """An HTTP error status. As a `RequestError`, it fails the one request that met it."""

    def __init__(self, response: httpx2.Response, detail: str) -> None:
        super().__init__(f"HTTP {response.status_code} {response.reason_phrase} {detail}".strip())
        self.transient = response.status_code in (408, 429) or response.status_code >= 500


@asynccontextmanager
async def over_http(server: "Server", headers: dict[str, str]) -> AsyncIterator[Any]:
    url, auth = server.definition.entry.url, http_auth(server)

    async def check(response: httpx2.Response) -> None:
        """The SDK drops the status, which tells a lost session and a passing outage from other errors."""
        request, status = response.request, response.status_code
        is_challenge = auth and (status == 401 or "www-authenticate" in response.headers)
        if request.method != "POST" or status < 400 or is_challenge:
            return
        is_json = response.headers.get("content-type", "").startswith("application/json")
        body = (await response.aread()).decode(errors="replace") if is_json else ""
        if status not in (400, 404) or '"jsonrpc"' not in body or MCP_SESSION_ID in request.headers:
            raise _Refused(response, body[:300])

    async with (
        httpx2.AsyncClient(
            headers={"User-Agent": f"pith/{VERSION}"} | headers,
            auth=auth,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            event_hooks={"response": [check]},
        ) as client,
        streamable_http_client(
            url, http_client=client, max_sse_event_size=_MAX_EVENT_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def http_failure(definition: Definition, error: BaseException) -> ServerError | None:
    cause = error.__cause__
    match error:
        case ConnectionClosedError() if isinstance(cause, _Refused):
            return ServerError(f"answered {cause}", fatal=not cause.transient, transient=cause.transient)
        case ConnectionClosedError():
            return ServerError(f"cannot be reached: {explain(cause) if cause else error}", transient=True)
        case AuthorizationRequiredError():
            needed = SignInNeeded(_sign_in_advice(definition, error.challenge))
            needed.challenge = error.challenge
            return needed
        case OAuthError():
            return ServerError(f"cannot be signed in to: {explain(cause) if cause else error}")
    return None


def _sign_in_advice(definition: Definition, challenge: Challenge | None) -> str:
    name, auth = definition.name, definition.entry.auth
    if auth:
        return f"refused the credential. Run `/login {auth.provider}`."
    if challenge and challenge.insufficient_scope:
        scopes = " ".join(challenge.scopes)
        return f'needs the scope "{scopes}". Run `/mcp login {name}` here, or add it to oauth.scope.'
    return f"needs a sign-in. Run `/mcp login {name}`, or `pith mcp login {name}` in a shell."
