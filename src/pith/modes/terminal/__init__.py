"""Plain `pith`: the interactive interface. It sends commands to the agent and draws its events."""

import asyncio
import os
import shlex

from pith.agent.launch import Launch
from pith.api import Agent, Input
from pith.modes.terminal.controls import Controls
from pith.modes.terminal.display import Display
from pith.modes.terminal.header import Heading, quiet_startup
from pith.modes.terminal.ui import TerminalUI


async def run(launch: Launch) -> int:
    display = Display(launch.config, launch.flags)
    ui = TerminalUI(display)
    controls = Controls(display, ui)
    with display.showing(controls.handle):
        if quiet_startup(launch.config, launch.flags) is not True:
            display.transcript.add(Heading())
        if launch.flags.get("tui_mode") == "fullscreen":
            ui.notify("pith has no full-screen mode: it uses the terminal's own scrollback.")
        display.paint()
        await asyncio.sleep(0)  # what was typed ahead shows before the agent loads
        controls.life = asyncio.create_task(_converse(launch, controls))
        try:
            await display.until_closed(controls.life)
        finally:
            await controls.close()
    if controls.link.agent and (command := _resume_command(controls.link.agent)):
        display.terminal.write(f"\n{display.look.theme.fg('muted', 'To resume:')} {command}\n")
    return 0


async def _converse(launch: Launch, controls: Controls) -> None:
    agent = await launch.open(controls.ui)
    controls.link.attach(agent)
    if agent.model is None and not launch.prompts:
        controls.ui.notify("There is no model yet. Connect one now, or later with /login.")
        await controls.ui.reporting(controls.link.submit(Input("/login")))
    for given in launch.prompts:
        await controls.ui.reporting(controls.link.submit(given))
        if (await agent.wait()).aborted:
            break


def _resume_command(agent: Agent) -> str | None:
    path = agent.session.path
    if not path or not os.path.exists(path):
        return None
    moved = agent.flags.get("agent_dir") or agent.flags.get("session_dir")
    findable = not moved and path.startswith(os.path.join(agent.config.agent_dir, "sessions"))
    return shlex.join(["pith", "--session", agent.session.id if findable else path])
