"""One of the editor's conversations: an agent, and what the editor has been told of it."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from pith.api import Agent, Cancelled, Command, PithError, TurnEnd
from pith.modes.acp.content import read_prompt
from pith.modes.acp.narrator import Narrator
from pith.modes.acp.ui import EditorUI
from pith.modes.acp.wire import Json, Wire

# Built-in commands that would part the thread from its session, or that ask for a secret.
_ELSEWHERE = {
    **dict.fromkeys(("new", "resume", "fork", "clone", "import"), "use the editor's own threads"),
    "login": "run `pith auth login PROVIDER` in a terminal",
}


class Thread:
    def __init__(self, agent: Agent, ui: EditorUI, wire: Wire) -> None:
        self.agent = agent
        self._ui = ui
        self._update = partial(wire.update, agent.session.id)
        self.narrator = Narrator(agent, self._update)
        self._prompts: set[asyncio.Task[str]] = set()
        self._told: dict[str, Json] = {}

    def begin(self) -> None:
        self.agent.hooks.listen(self.narrator.tell)
        self.agent.hooks.listen(lambda event: self._tell_usage() if isinstance(event, TurnEnd) else None)
        self._ui.attach(self.agent, self.narrator)
        self._refresh()

    async def prompt(self, blocks: Sequence[Any]) -> str:
        """Gives the stop reason."""
        self._prompts.add(task := asyncio.create_task(self._run(blocks)))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            await self.cancel()
            raise
        finally:
            self._prompts.discard(task)
        self._refresh()
        return "cancelled" if task.cancelled() or isinstance(task.exception(), Cancelled) else task.result()

    async def cancel(self) -> None:
        self.agent.queues.clear()
        for task in self._prompts:
            if not task.cancelling():
                task.cancel()
        await self.agent.abort()

    async def close(self) -> None:
        await self.cancel()
        await self.agent.close()

    def options(self) -> list[Json]:
        agent, current = self.agent, self.agent.require_model()
        models = [*(model for model, _ in agent.scoped_models), *agent.models.available(), current]
        keys = list(dict.fromkeys(model.key for model in models))
        thinking = _select("thinking", "thought_level", agent.thinking, current.thinking_levels)
        return [_select("model", "model", current.key, keys), *[thinking] * current.reasoning]

    async def choose(self, option: str, value: str) -> list[Json]:
        if option not in ("model", "thinking"):
            raise PithError(f"There is no option {option}")
        await self.agent.commands.call(option, **{"name" if option == "model" else "level": value})
        self._refresh()
        return self.options()

    async def _run(self, blocks: Sequence[Any]) -> str:
        text, images = read_prompt(self.agent, blocks)
        typed = self.agent.commands.split(text)
        if typed and (advice := _advice(self.agent.commands.find(typed[0]))):
            raise PithError(f"/{typed[0]} does not work in an editor: {advice}")
        outcome = await self.agent.prompt(text, images)
        reply = outcome.reply
        if outcome.aborted:
            return "cancelled"
        if reply and reply.stop_reason == "error":
            raise PithError(reply.error_message or "The reply failed")
        return "max_tokens" if reply and reply.stop_reason == "length" else "end_turn"

    def _refresh(self) -> None:
        """Any prompt may have been a command that changed these."""
        commands = [
            {"name": name, "description": each.help, "input": {"hint": each.hint} if each.hint else None}
            for name, each in sorted(self.agent.commands.all().items())
            if not _advice(each)
        ]
        self._tell("available_commands_update", availableCommands=commands)
        self._tell("config_option_update", configOptions=self.options())
        if self.agent.session.name:
            self._tell("session_info_update", title=self.agent.session.name)
        self._tell_usage()

    def _tell_usage(self) -> None:
        used, size = self.agent.context_tokens(), self.agent.require_model().context_window
        cost = {"amount": self.agent.session.stats().usage.cost.total, "currency": "USD"}
        self._tell("usage_update", used=used, size=size, cost=cost)

    def _tell(self, kind: str, **fields: Any) -> None:
        if self._told.get(kind) != fields:
            self._told[kind] = fields
            self._update(kind, fields)


def _advice(command: Command) -> str | None:
    return _ELSEWHERE.get(command.name) if command.source == "builtin" else None


def _select(id: str, category: str, current: str, values: Sequence[str]) -> Json:
    options = [{"value": value, "name": value} for value in values]
    about = {"id": id, "name": id.capitalize(), "category": category}
    return {"type": "select", **about, "currentValue": current, "options": options}
