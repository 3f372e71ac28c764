"""An editor made of the SDK's own client, in front of the real command."""

import asyncio
import contextlib

import acp
import pytest
from acp import schema
from support.home import PITH

_STRICT = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
}


class Editor:
    """`answers` are given to questions in order. Once they run out, a question stays open."""

    def __init__(self, home):
        self.home = home
        self.received = []
        self.answers = []
        self.questions = []

    def observe(self, event):
        if event.direction == "incoming":
            self.received.append(event.message)

    async def session_update(self, session_id, update, **_):
        """`observe` has it already, in the order of the wire."""

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append((tool_call, options))
        outcome = schema.AllowedOutcome(option_id=await self._answer(), outcome="selected")
        return schema.RequestPermissionResponse(outcome=outcome)

    async def _answer(self):
        return self.answers.pop(0) if self.answers else await asyncio.Future()

    async def new(self, **options):
        session = await self.agent.new_session(cwd=str(self.home.project), **{"mcp_servers": []} | options)
        self.id = session.session_id
        return session

    async def say(self, *blocks):
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return (await self.agent.prompt(session_id=self.id, prompt=blocks)).stop_reason

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    def updates(self, *kinds):
        updates = [m["params"]["update"] for m in self.received if m.get("method") == "session/update"]
        return [update for update in updates if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"].get("text", "") for update in self.updates(kind))

    def calls(self):
        """Each tool call as it stands after its updates."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update")
            calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())


@pytest.fixture
async def connect(home):
    editors = []

    async def start(*arguments, session=True, **capabilities):
        editors.append(editor := Editor(home))
        editor.agent, editor.process = await stack.enter_async_context(
            acp.spawn_agent_process(
                editor,
                PITH,
                *("--mode", "acp", *arguments),
                env=home.env,
                cwd=home.path,
                observers=[editor.observe],
                transport_kwargs={"stderr": asyncio.subprocess.PIPE},
            )
        )
        able = schema.ClientCapabilities.model_validate(capabilities)
        editor.greeting = await editor.agent.initialize(acp.PROTOCOL_VERSION, able)
        if session:
            editor.session = await editor.new()
        return editor

    async with contextlib.AsyncExitStack() as stack:
        yield start
    for editor in editors:
        assert b"Traceback" not in (errors := await editor.process.stderr.read()), errors.decode()
        # The SDK's client drops what is invalid without a word.
        for message in editor.received:
            if model := _STRICT.get(message.get("method")):
                model.model_validate(message["params"])
