"""An MCP server behind the SDK's own authorization server, which approves every request. Prints its port."""

import secrets
import socket
import time

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import JSONResponse


class Approver:
    def __init__(self):
        self.clients, self.codes, self.refreshes, self.accesses = {}, {}, {}, {}

    async def get_client(self, client_id):
        """The client `registered-PORT` is known beforehand, with a redirect to that port."""
        if not client_id.startswith("registered-"):
            return self.clients.get(client_id)
        return OAuthClientInformationFull(
            client_id=client_id,
            client_secret="its-secret",
            token_endpoint_auth_method="client_secret_post",
            redirect_uris=[f"http://127.0.0.1:{client_id.removeprefix('registered-')}/callback"],
            scope="notes",
        )

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex(8)
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 60,
            **params.model_dump(exclude={"state"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refreshes.pop(token, None)  # good for one use

    async def load_access_token(self, token):
        if token == "fixed-token":
            return AccessToken(token=token, client_id="fixed", scopes=["notes"])
        return self.accesses.get(token)

    async def exchange_authorization_code(self, client, code):
        return self.issue(client, code.scopes)

    async def exchange_refresh_token(self, client, token, scopes):
        return self.issue(client, scopes)

    def issue(self, client, scopes):
        access, refresh = secrets.token_hex(12), secrets.token_hex(12)
        self.accesses[access] = AccessToken(token=access, client_id=client.client_id, scopes=scopes)
        self.refreshes[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(scopes))


listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
approver = Approver()
server = MCPServer(
    "guarded",
    log_level="ERROR",
    auth_server_provider=approver,
    auth=AuthSettings(
        issuer_url=f"http://127.0.0.1:{port}",
        resource_server_url=f"http://127.0.0.1:{port}/mcp",
        required_scopes=["notes"],
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=True, default_scopes=["notes"]),
    ),
)


@server.tool()
def whoami() -> str:
    """Name the client that is calling."""
    client_id = get_access_token().client_id
    client = approver.clients.get(client_id)
    return (client and client.client_name) or client_id


@server.custom_route("/forget/{kind}", ["POST"])
async def forget(request):
    getattr(approver, request.path_params["kind"]).clear()
    return JSONResponse({})


print(port, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
