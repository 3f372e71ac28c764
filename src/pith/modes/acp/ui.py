"""Questions as permission requests, and notes as messages."""

from typing import Any

from acp import AgentSideConnection, RequestError, schema

from pith.agent.ui import Level
from pith.api import UI, Agent, Menu, Text
from pith.modes.acp.content import diffs, output
from pith.modes.acp.narrator import Narrator

_KINDS = {"once": "allow_once", "always": "allow_always", "no": "reject_once"}


class EditorUI(UI):
    """Until `attach`, the editor knows of no session: notes wait, and nothing can be asked."""

    mode = "acp"

    def __init__(self, editor: AgentSideConnection) -> None:
        self._editor = editor
        self._notes: list[str] = []

    def attach(self, agent: Agent, narrator: Narrator) -> None:
        self._agent, self._narrator, self.can_ask = agent, narrator, True
        while self._notes:
            narrator.say(self._notes.pop(0))

    def notify(self, message: str, level: Level = "info") -> None:
        note = message if level == "info" else f"{level.capitalize()}: {message}"
        (self._narrator.say if self.can_ask else self._notes.append)(note)

    async def choose(self, menu: Menu) -> str | None:
        if not self.can_ask:
            return None
        labels = {c.value: f"{c.label or c.value} {c.detail}".rstrip() for c in menu.choices}
        if labels.keys() == _KINDS.keys():
            labels["no"] = "No"  # No reason can be typed.
        options: list[Any] = [
            {"optionId": value, "name": label, "kind": _KINDS.get(value.lower(), "allow_once")}
            for value, label in labels.items()
        ]
        running = self._narrator.running_call()
        call = running or self._narrator.begin(menu.title, {})
        shown = output([Text(f"{menu.title}\n{menu.message}")])
        shown += diffs(menu.diff, self._agent.workspace.resolve)
        about = schema.ToolCallUpdate.model_validate(call | {"status": "pending", "content": shown})
        try:
            outcome = (await self._editor.request_permission(self._agent.session.id, about, options)).outcome
        except (RequestError, ValueError):
            return None
        finally:
            self._narrator.amend(call, status="in_progress" if running else "completed")
        return next((value for value in labels if value == getattr(outcome, "option_id", None)), None)

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False) -> str | None:
        if self.can_ask and not self._narrator.running_call():
            self.notify(f"An editor cannot ask for text ({title}): type it after the command.")
        return None
