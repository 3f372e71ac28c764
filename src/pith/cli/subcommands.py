"""`pith SUBCOMMAND ...`: a bundled extension's function, on an agent that has no conversation."""

import contextlib
import gc
from typing import Any

from pith.api import PithError
from pith.cli import arguments
from pith.cli.console import ConsoleUI
from pith.cli.launch import extension_flags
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
    flags = flags | {"subcommand": name}
    config = load_config(flags)
    session = Session.create(config.cwd, None)
    async with await open_agent(config, session, flags, ConsoleUI(), Sources(), with_model=False) as agent:
        status: int = await agent.extensions.subcommand(name)(agent, argv)
        agent.show_warnings()
        return status


def _help(flags: dict[str, Any]) -> int:
    extra = {}
    with contextlib.suppress(PithError):
        extra = extension_flags(load_config(flags), flags, Sources())
    print(arguments.help_text(extra), end="")
    return 0
