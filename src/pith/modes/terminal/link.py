"""The line to the agent: input goes out along it, and events come back to the parts of the display."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pith import api
from pith.modes.terminal.blocks import Drawn
from pith.modes.terminal.calls import Shell
from pith.modes.terminal.commands import own_commands
from pith.modes.terminal.display import FRAME_SECONDS, Display
from pith.modes.terminal.header import Inventory, quiet_startup
from pith.modes.terminal.narrator import Narrator
from pith.modes.terminal.results import result_block
from pith.modes.terminal.ui import TerminalUI

_ARRIVALS = {"new": "New session", "resume": "Resumed", "fork": "Forked", "tree": "Moved in the session tree"}


class Link:
    def __init__(self, display: Display, ui: TerminalUI) -> None:
        self.agent: api.Agent | None = None
        self._attached = asyncio.Event()
        self._display = display
        self._ui = ui
        self._narrator = Narrator(display.transcript)
        self._counting: asyncio.Task[None] | None = None
        self._following: asyncio.Task[None] | None = None

    def attach(self, agent: api.Agent) -> None:
        self.agent = self._display.footer.agent = self._display.composer.agent = agent
        agent.hooks.listen(self._hear)
        agent.client.transport.pace = FRAME_SECONDS / 2  # reading more often than we paint only costs
        self._arrive(agent, "startup")
        self._following = asyncio.create_task(self._display.follow_theme_file())
        self._display.composer.suggest()
        self._attached.set()

    async def ready(self) -> api.Agent:
        await self._attached.wait()
        assert self.agent
        return self.agent

    async def close(self) -> None:
        for task in filter(None, (self._counting, self._following)):
            task.cancel()
        if self.agent:
            await self.agent.close()

    async def submit(self, given: api.Input) -> None:
        agent = await self.ready()
        command = agent.commands.split(given.text)
        if agent.model is None and not given.text.startswith("/"):
            self._ui.notify("There is no model yet. Connect one to send this.")
            await agent.submit(api.Input("/login"))
        with self._running(f"/{command[0]}" if command else "Sending"):
            await agent.submit(given)

    async def shell(self, command: str, private: bool) -> None:
        agent = await self.ready()
        if self._narrator.shell:
            raise api.PithError("A command is still running: wait for it, or stop it with Escape")
        block = self._narrator.shell = Shell(command, private)
        self._display.transcript.add(block)
        message = None
        try:
            with self._running("Running"):
                message = await agent.commands.call("bash", command=command, exclude_from_context=private)
        finally:
            self._narrator.shell = None
            block.end(message)

    @contextmanager
    def _running(self, label: str) -> Iterator[None]:
        entry = (label, time.monotonic())
        self._display.activity.commands.append(entry)
        self._display.request()
        try:
            yield
        finally:
            self._display.activity.commands.remove(entry)

    def _hear(self, event: api.Event) -> None:
        display = self._display
        display.request()
        if isinstance(event, api.MessageUpdate):
            self._narrator.step(event.assistant_message_event)
            return
        assert self.agent
        match event:
            case api.SessionStart(reason):
                self._arrive(self.agent, reason)
            case api.SessionInfoChanged():
                self._name_window(self.agent)
            case api.CommandResult():
                display.add(result_block(event, display.look))
            case api.AgentSettled(aborted=False):
                self._ui.call_back("the run failed" if event.error else "done")
            case api.Shutdown():  # what extensions put up goes with them
                display.above, display.below, display.activity.progress = {}, {}, {}
                display.footer.statuses, display.footer.replacement = {}, None
        self._narrator.tell(event)
        display.activity.tell(event)
        display.footer.invalidate()

    def _arrive(self, agent: api.Agent, reason: str) -> None:
        display, look = self._display, self._display.look
        for command in own_commands(display):
            agent.commands.add(command)
        look.renderers = agent.extensions.renderers
        if reason in ("startup", "reload") or look.config is not agent.config:
            look.config = agent.config
            display.restyle()
            if not quiet_startup(agent.config, agent.flags):
                display.transcript.add(Inventory(agent))
        if reason == "reload":
            return
        if reason in _ARRIVALS:
            heading = f"── {_ARRIVALS[reason]} ──"
            display.transcript.add(Drawn(lambda look, width: [look.theme.fg("accent", heading)]))
        # After a move within one conversation, most of it is in the scrollback already.
        self._narrator.replay(agent.session.context.messages, most=4 if reason in ("tree", "fork") else 40)
        self._name_window(agent)
        if self._counting:
            self._counting.cancel()
        display.footer.totals_known = False
        display.footer.invalidate()
        self._counting = asyncio.create_task(self._count(agent))

    async def _count(self, agent: api.Agent) -> None:
        await agent.session.stats_gently()
        self._display.footer.totals_known = True
        self._display.footer.invalidate()
        self._display.request()

    def _name_window(self, agent: api.Agent) -> None:
        self._ui.set_title(f"pith · {agent.session.name or os.path.basename(agent.config.cwd)}")
