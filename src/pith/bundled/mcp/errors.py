"""The ways in which a server fails. Each text goes on from `MCP server "name"`."""

from pith.api import PithError


class ServerError(PithError):
    """`fatal` means that the connection is of no further use; `transient`, that trying again may work."""

    def __init__(self, message: str, *, fatal: bool = True, transient: bool = False) -> None:
        super().__init__(message)
        self.fatal = fatal
        self.transient = transient


class Rejected(ServerError):
    """The server answered a request with an error."""


class SignInNeeded(ServerError):
    """`challenge` is the SDK's record of what the server asked for."""

    challenge: object = None
