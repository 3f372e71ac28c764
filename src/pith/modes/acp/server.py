"""What an editor can ask over the Agent Client Protocol. The SDK routes and validates it."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, cast

import acp
from acp import RequestError, schema

from pith.agent.launch import Launch
from pith.agent.store import session_store
from pith.api import VERSION, PithError, ProviderError, explain
from pith.api.providers import NO_MODEL
from pith.config import Config
from pith.modes.acp.thread import Thread
from pith.modes.acp.ui import EditorUI
from pith.modes.acp.wire import Json, Wire
from pith.session import SessionInfo, SessionStore

_AUTH_REQUIRED, _INTERNAL_ERROR = -32000, -32603
_SIGN_INS = {"openai": "Sign in with ChatGPT", "openrouter": "Sign in with OpenRouter"}
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {"list": {}, "close": {}},
}


async def serve(launch: Launch) -> int:
    wire = Wire()
    server = Server(launch, wire)
    try:
        await acp.run_agent(cast(acp.Agent, server), wire)
    finally:
        await asyncio.gather(*(thread.close() for thread in server.threads.values()))
        await wire.close()
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError  # The SDK swallows it, and the exit status should name the signal.
    return 0


class Server:
    def __init__(self, launch: Launch, wire: Wire) -> None:
        self._launch = launch
        self._wire = wire
        self.threads: dict[str, Thread] = {}

    def on_connect(self, editor: acp.AgentSideConnection) -> None:
        self._editor = editor

    async def initialize(self, client_capabilities: Any = None, **_: Any) -> Json:
        methods: list[Json] = [{"id": "own", "name": "Use a key or a local model", "description": NO_MODEL}]
        if client_capabilities and client_capabilities.auth and client_capabilities.auth.terminal:
            for id, name in _SIGN_INS.items():
                methods.append({"type": "terminal", "id": id, "name": name, "args": ["auth", "login", id]})
        return {
            "protocolVersion": acp.PROTOCOL_VERSION,
            "agentInfo": {"name": "pith", "version": VERSION},
            "agentCapabilities": _CAPABILITIES,
            "authMethods": methods,
        }

    async def authenticate(self, **_: Any) -> Json:
        """Credentials are set up outside the protocol, and each new session looks for them afresh."""
        return {}

    async def new_session(self, cwd: str, mcp_servers: Any = None, **_: Any) -> Json:
        with _explained():
            thread = await self._open(cwd, mcp_servers)
        self._wire.once_known[thread.agent.session.id] = thread.begin
        return {"sessionId": thread.agent.session.id, "configOptions": thread.options()}

    async def load_session(self, cwd: str, session_id: str, mcp_servers: Any = None, **_: Any) -> Json:
        with _explained():
            if not (session_id in self.threads or self._store(cwd).with_id(session_id, cwd)):
                raise RequestError.session_not_found(session_id)
            await self.close_session(session_id)
            thread = await self._open(cwd, mcp_servers, session_id)
            thread.narrator.replay()
            thread.begin()
        return {"configOptions": thread.options()}

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> Json:
        with _explained():
            return {"sessions": [_listed(info) for info in self._store(cwd).list(cwd)]}

    async def close_session(self, session_id: str, **_: Any) -> Json:
        if thread := self.threads.pop(session_id, None):
            await thread.close()
        return {}

    async def set_config_option(self, session_id: str, config_id: str, value: str | bool, **_: Any) -> Json:
        with _explained():
            return {"configOptions": await self._thread(session_id).choose(config_id, str(value))}

    async def prompt(self, session_id: str, prompt: Sequence[Any], **_: Any) -> Json:
        with _explained():
            return {"stopReason": await self._thread(session_id).prompt(prompt)}

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self.threads.get(session_id):
            await thread.cancel()

    def _thread(self, session_id: str) -> Thread:
        if session_id not in self.threads:
            raise RequestError.session_not_found(session_id)
        return self.threads[session_id]

    def _store(self, cwd: str | None) -> SessionStore:
        config, flags = self._launch.config, self._launch.flags
        config = Config.load(cwd or config.cwd, agent_dir=config.agent_dir, approve=flags.get("approve"))
        return session_store(config, flags)

    async def _open(self, cwd: str, mcp_servers: Any, session_id: str | None = None) -> Thread:
        ui = EditorUI(self._editor)
        servers = {re.sub("[^A-Za-z0-9_-]", "_", each.name): _mcp_entry(each) for each in mcp_servers or ()}
        # The editor chooses the session, whatever the command line says.
        session = {"session_id": session_id, "session": None, "continue": None, "fork": None}
        agent = await self._launch.open(ui, cwd=cwd, mcp_servers=servers, **session)
        if agent.model is None:
            await agent.close()
            raise RequestError(_AUTH_REQUIRED, NO_MODEL)
        thread = self.threads[agent.session.id] = Thread(agent, ui, self._wire)
        return thread


def _listed(info: SessionInfo) -> Json:
    title, when = info.name or info.first_message, datetime.fromtimestamp(info.modified, UTC).isoformat()
    return {"sessionId": info.id, "cwd": info.cwd, "title": title, "updatedAt": when}


def _mcp_entry(server: Any) -> Json:
    """As in mcp.json, whose reader reports the transports that pith lacks."""
    if isinstance(server, schema.McpServerStdio):
        return {"command": server.command, "args": server.args, "env": {v.name: v.value for v in server.env}}
    headers = {header.name: header.value for header in getattr(server, "headers", ())}
    return {"type": server.type, "url": getattr(server, "url", ""), "headers": headers}


@contextmanager
def _explained() -> Iterator[None]:
    """Editors show an error's message, and offer to sign in if its code says so."""
    try:
        yield
    except (PithError, OSError) as error:
        refused = isinstance(error, ProviderError) and error.kind == "auth"
        raise RequestError(_AUTH_REQUIRED if refused else _INTERNAL_ERROR, explain(error)) from None
