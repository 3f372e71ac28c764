"""The RPC commands. Each public method is one, and its parameters are the command's fields."""

import asyncio
from collections.abc import Awaitable
from typing import Any, Literal

from pith.agent.operations import Delivery
from pith.api import (
    Agent,
    AssistantMessage,
    AutoRetryEnd,
    AutoRetryStart,
    Cancelled,
    Command,
    CompactionEnd,
    CompactionStart,
    Denied,
    Event,
    Image,
    Input,
    PithError,
    ThinkingLevel,
)
from pith.modes.attachments import attachment, from_base64

NO_DATA = object()  # `"data": null`, where None means no `data` at all

Data = dict[str, Any]
QueueMode = Literal["all", "one-at-a-time"]


class Commands:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._compacting = False
        self._retrying = False
        self._shells: set[asyncio.Task[Any]] = set()
        agent.hooks.listen(self._follow)

    def _follow(self, event: Event) -> None:
        if isinstance(event, CompactionStart | CompactionEnd):
            self._compacting = isinstance(event, CompactionStart)
        elif isinstance(event, AutoRetryStart | AutoRetryEnd):
            self._retrying = isinstance(event, AutoRetryStart)

    # Prompting

    async def _submit(self, message: str, images: list[Image] | None, delivery: Delivery, hold: bool) -> Data:
        fitted: list[Image] = []
        notes = [
            attachment(self._agent, "The image", from_base64(each.data), fitted) for each in images or ()
        ]
        text = "\n".join([message, *filter(None, notes)])
        try:
            return {"disposition": await self._agent.submit(Input(text, fitted, delivery, hold))}
        except Cancelled:
            return {"disposition": "handled"}

    async def prompt(
        self,
        message: str,
        images: list[Image] | None = None,
        streaming_behavior: Literal["steer", "followUp"] | None = None,
    ) -> Data:
        return await self._submit(message, images, streaming_behavior or "now", hold=False)

    async def steer(self, message: str, images: list[Image] | None = None) -> Data:
        return await self._submit(message, images, "steer", hold=True)

    async def follow_up(self, message: str, images: list[Image] | None = None) -> Data:
        return await self._submit(message, images, "followUp", hold=True)

    async def abort(self) -> None:
        if self._agent.busy:
            await self._agent.abort()
            self._agent.resume_queued()

    def clear_queue(self) -> Data:
        held = self._agent.queues.clear()
        return {"steering": held.steering, "followUp": held.follow_up}

    def set_steering_mode(self, mode: QueueMode) -> None:
        self._agent.queues.modes["steer"] = mode

    def set_follow_up_mode(self, mode: QueueMode) -> None:
        self._agent.queues.modes["followUp"] = mode

    # State

    def get_state(self) -> Data:
        agent, session = self._agent, self._agent.session
        state = {
            "model": agent.model,
            "thinkingLevel": agent.thinking,
            "isStreaming": agent.running,
            "isCompacting": self._compacting,
            "steeringMode": agent.queues.modes["steer"],
            "followUpMode": agent.queues.modes["followUp"],
            "sessionFile": session.path,
            "sessionId": session.id,
            "sessionName": session.name,
            "autoCompactionEnabled": agent.auto_compaction,
            "messageCount": len(session.context.messages),
            "pendingMessageCount": len(agent.queues),
        }
        return {name: value for name, value in state.items() if value is not None}

    def get_messages(self) -> Data:
        return {"messages": self._agent.session.context.messages}

    def get_last_assistant_text(self) -> Data:
        messages = reversed(self._agent.session.context.messages)
        return {"text": next((m.text for m in messages if isinstance(m, AssistantMessage) and m.text), None)}

    def get_commands(self) -> Data:
        return {"commands": [_describe(command) for command in self._agent.commands.all().values()]}

    # Model

    async def set_model(self, provider: str, model_id: str) -> Any:
        models = self._agent.models
        await models.prepare(provider)
        known = models.find(provider)
        if not (known and (known.has(model_id) or known.local)):
            raise PithError(f"Model not found: {provider}/{model_id}")
        model = models.get(provider, model_id)
        if not models.has_credentials(provider):
            raise PithError(f"No credentials for {provider}. Run: pith auth login {provider}")
        self._agent.set_model(await models.measure(model))
        return self._agent.model

    def cycle_model(self) -> Any:
        agent = self._agent
        model = agent.cycle_model()
        if not model:
            return NO_DATA
        return {"model": model, "thinkingLevel": agent.thinking, "isScoped": bool(agent.scoped_models)}

    def get_available_models(self) -> Data:
        return {"models": self._agent.models.available()}

    def set_thinking_level(self, level: ThinkingLevel) -> None:
        self._agent.set_thinking(level)

    def cycle_thinking_level(self) -> Any:
        level = self._agent.cycle_thinking()
        return {"level": level} if level else NO_DATA

    def get_available_thinking_levels(self) -> Data:
        return {"levels": self._agent.model.thinking_levels if self._agent.model else ["off"]}

    # Compaction, retry and the shell

    async def compact(self, custom_instructions: str | None = None) -> Any:
        return await self._agent.commands.call("compact", instructions=custom_instructions)

    def set_auto_compaction(self, enabled: bool) -> None:
        self._agent.auto_compaction = enabled

    def set_auto_retry(self, enabled: bool) -> None:
        self._agent.auto_retry = enabled

    async def abort_retry(self) -> None:
        if self._retrying:
            await self._agent.abort()

    async def bash(self, command: str, exclude_from_context: bool = False, id: Any = None) -> Data:
        arguments = {"command": command, "exclude_from_context": exclude_from_context}
        shell = asyncio.create_task(self._agent.commands.call("bash", id=id and str(id), **arguments))
        self._shells.add(shell)
        shell.add_done_callback(self._shells.discard)
        ran = await shell
        result = {"output": ran.output, "exitCode": ran.exit_code, "cancelled": ran.cancelled}
        result |= {"truncated": ran.truncated, "fullOutputPath": ran.full_output_path}
        return {name: value for name, value in result.items() if value is not None}

    def abort_bash(self) -> None:
        for shell in self._shells:
            shell.cancel()

    # Session

    async def _move(self, move: Awaitable[Any]) -> Data:
        self.abort_bash()  # Its output belongs to the session that is being left.
        if self._shells:
            await asyncio.wait(self._shells)
        try:
            moved = await move
        except (Cancelled, Denied):
            return {"cancelled": True}
        return {"cancelled": False} | ({"text": text} if (text := getattr(moved, "text", None)) else {})

    async def new_session(self, parent_session: str | None = None) -> Data:
        return await self._move(self._agent.commands.call("new", parent_session=parent_session))

    async def switch_session(self, session_path: str) -> Data:
        return await self._move(self._agent.commands.call("resume", session=session_path))

    async def fork(self, entry_id: str) -> Data:
        return await self._move(self._agent.commands.call("fork", entry_id=entry_id))

    async def clone(self) -> Data:
        return await self._move(self._agent.commands.call("clone"))

    async def set_session_name(self, name: str) -> None:
        if not name.strip():
            raise PithError("The session's name cannot be empty")
        await self._agent.commands.call("name", name=name)

    async def get_session_stats(self) -> Any:
        return await self._agent.commands.call("session")

    async def export_html(self, output_path: str | None = None) -> Data:
        return {"path": (await self._agent.commands.call("export", path=output_path)).path}

    def get_fork_messages(self) -> Data:
        prompts = self._agent.session.prompts()
        return {"messages": [{"entryId": id, "text": text} for id, text in prompts.items()]}

    def get_entries(self, since: str | None = None) -> Data:
        return {"entries": self._agent.session.raw_entries(since), "leafId": self._agent.session.leaf_id}

    def get_tree(self) -> Data:
        return {"tree": self._agent.session.raw_tree(), "leafId": self._agent.session.leaf_id}


def _describe(command: Command) -> Data:
    local = {"path": command.path, "source": "local", "scope": "user", "origin": "top-level"}
    origin = {"source": command.source, "sourceInfo": command.source_info or local}
    return {"name": command.name, "description": command.help, **origin}
