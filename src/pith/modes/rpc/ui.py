"""Questions and notes as `extension_ui_request` records."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

from pith.agent.ui import TIME_LIMIT, Level, Lines
from pith.api import UI, Menu

_WIDGET_WIDTH = 80


class RpcUI(UI):
    mode = "rpc"
    can_ask = True

    def __init__(self, write: Callable[[Any], None]) -> None:
        self._write = write
        self._ids = itertools.count(1)
        self._waiting: dict[str, asyncio.Future[dict[str, Any]]] = {}

    def answer(self, response: dict[str, Any]) -> None:
        waiting = self._waiting.get(str(response.get("id")))
        if waiting and not waiting.done():
            waiting.set_result({} if response.get("cancelled") else response)

    def hang_up(self) -> None:
        """Nobody can answer any more."""
        self.can_ask = False
        for id in self._waiting:
            self.answer({"id": id})

    def _send(self, method: str, **fields: Any) -> str:
        id = f"ui-{next(self._ids)}"
        given = {name: value for name, value in fields.items() if value is not None}
        self._write({"type": "extension_ui_request", "id": id, "method": method, **given})
        return id

    async def _ask(self, method: str, **fields: Any) -> dict[str, Any]:
        if not self.can_ask:
            return {}
        seconds = TIME_LIMIT.get()
        id = self._send(method, **fields, timeout=seconds and round(seconds * 1000))
        self._waiting[id] = asyncio.get_running_loop().create_future()
        try:
            return await self._waiting[id]
        finally:
            del self._waiting[id]

    async def _ask_text(self, method: str, **fields: Any) -> str | None:
        value = (await self._ask(method, **fields)).get("value")
        return value if isinstance(value, str) else None

    async def choose(self, menu: Menu) -> str | None:
        # The client answers with the text of an option, so no two may be alike.
        values: dict[str, str] = {}
        for choice in menu.choices:
            label = choice.label or choice.value
            values[f"{label} ({choice.value})" if label in values else label] = choice.value
        title = "\n\n".join(menu.paragraphs)
        answer = await self._ask_text("select", title=title, options=list(values))
        return values.get(answer or "", answer if answer in values.values() else None)

    async def confirm(self, title: str, message: str = "") -> bool:
        return (await self._ask("confirm", title=title, message=message)).get("confirmed") is True

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False) -> str | None:
        return await self._ask_text("input", title=title, placeholder=placeholder or None)

    async def edit(self, title: str, prefill: str = "") -> str | None:
        return await self._ask_text("editor", title=title, prefill=prefill)

    def notify(self, message: str, level: Level = "info") -> None:
        self._send("notify", message=message, notifyType=level)
        if level != "info":
            super().notify(message, level)

    def set_status(self, key: str, text: str | None) -> None:
        self._send("setStatus", statusKey=key, statusText=text)

    def set_widget(self, key: str, lines: Lines | None, *, below: bool = False) -> None:
        drawn = lines(_WIDGET_WIDTH) if callable(lines) else lines
        placement = "belowEditor" if below else "aboveEditor"
        self._send("setWidget", widgetKey=key, widgetLines=drawn, widgetPlacement=placement)

    def set_title(self, title: str) -> None:
        self._send("setTitle", title=title)

    def set_editor_text(self, text: str) -> None:
        self._send("set_editor_text", text=text)
