"""`pith SUBCOMMAND ...`: a bundled extension's function, on an agent that has no conversation."""

import asyncio
import contextlib
import gc
import os
from typing import Any

from pith.agent.ui import Level
from pith.api import UI, Agent, PithError
from pith.bundled import OPTIONAL
from pith.cli import arguments
from pith.cli.console import ConsoleUI
from pith.cli.launch import extension_flags
from pith.config import Config
from pith.sdk.sources import Sources
from pith.sdk.wiring import load_config, open_agent
from pith.session import Session

# The others must work even when one of the user's extensions is broken, or waits to be installed.
_NEED_EXTENSIONS = ("auth", "doctor", "list-models")


async def run(name: str, argv: list[str], flags: dict[str, Any]) -> int:
    gc.enable()
    if name == "help":
        return _help(flags)
    if name == "completions":
        from pith.cli.completions import script

        print(script(argv))
        return 0
    if name not in _NEED_EXTENSIONS:
        flags = flags | {
            "no_extensions": True,
            "extension": [f"builtin:{name}"] if name in ("mcp", "docs") else [],
        }
    flags = flags | {"subcommand": name, "builtins": [source.name for source in OPTIONAL]}
    if name == "config" and set(argv) <= {"-l", "--local"} and os.isatty(0) and os.isatty(1):
        return await _run_with_pickers(name, argv, flags)
    opening = (
        _open_despite_problems(flags) if name == "doctor" else _open(load_config(flags), flags, ConsoleUI())
    )
    async with await opening as agent:
        status: int = await agent.extensions.subcommand(name)(agent, argv)
        agent.show_warnings()
        return status


async def _run_with_pickers(name: str, argv: list[str], flags: dict[str, Any]) -> int:
    from pith.modes.terminal.display import Display
    from pith.modes.terminal.ui import TerminalUI

    config = load_config(flags)
    display = Display(config, flags)
    async with await _open(config, flags, TerminalUI(display)) as agent:
        with display.showing(lambda key: None):
            status: int = await agent.extensions.subcommand(name)(agent, argv)
            agent.show_warnings()
            await asyncio.sleep(0)  # what it printed reaches the transcript
        return status


async def _open(config: Config, flags: dict[str, Any], ui: UI) -> Agent:
    return await open_agent(config, Session.create(config.cwd, None), flags, ui, Sources(), with_model=False)


class _Collector(ConsoleUI):
    def __init__(self) -> None:
        super().__init__()
        self.problems: list[tuple[Level, str]] = []

    def notify(self, message: str, level: Level = "info") -> None:
        self.problems.append((level, message))


async def _open_despite_problems(flags: dict[str, Any]) -> Agent:
    """What start-up would have said or stopped at is handed to the doctor, who then works on defaults."""
    ui = _Collector()
    flags["problems"] = ui.problems
    try:
        return await _open(load_config(flags), flags, ui)
    except PithError as error:
        ui.notify(str(error), "error")
    return await _open(Config(os.getcwd()), flags, ui)


def _help(flags: dict[str, Any]) -> int:
    extra = {}
    with contextlib.suppress(PithError):
        extra = extension_flags(load_config(flags), flags, Sources())
    print(arguments.help_text(extra), end="")
    return 0
