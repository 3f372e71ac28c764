"""From a command line to an agent, asking about trust and the session on the way."""

import contextlib
import gc
import os
from collections.abc import Sequence
from typing import Any

from pith.agent.extension import Flag
from pith.agent.hooks import FAULTS
from pith.api import UI, Agent, Cancelled, Choice, Input
from pith.cli import arguments
from pith.cli.first_prompt import gather_prompts
from pith.config import Config
from pith.sdk.choose_session import choose_session
from pith.sdk.sources import Sources
from pith.sdk.wiring import load_config, open_agent


class CommandLineLaunch:
    def __init__(self, argv: Sequence[str], parsed: arguments.Parsed, piped: bytes = b"") -> None:
        self._argv = argv
        self._piped = piped
        self.flags, self._words, self._unknown = parsed
        self.config = load_config(self.flags)
        self.prompts: list[Input] = []

    async def open(self, ui: UI, **overrides: Any) -> Agent:
        flags = self.flags | overrides
        config = load_config(flags) if overrides else self.config
        session = await choose_session(config, flags, ui)
        sources = Sources()
        try:
            if session.cwd != config.cwd:
                config = load_config(flags, session.cwd)
            await _settle_trust(config, ui)
            if self._unknown:
                flags = self._with_extension_flags(config, sources) | overrides
        except BaseException:
            session.close()
            raise
        agent = await open_agent(config, session, flags, ui, sources)
        try:
            if flags.get("resume"):
                await agent.commands.call("resume")
            self.prompts = gather_prompts(agent, self._words, self._piped)
        except BaseException:
            await agent.close()
            raise
        # What start-up made is there to stay, so the collector need never look at it.
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return agent

    def _with_extension_flags(self, config: Config, sources: Sources) -> dict[str, Any]:
        extra = extension_flags(config, self.flags, sources)
        flags, self._words, unknown = arguments.parse(self._argv, extra)
        if unknown:
            arguments.reject(unknown, extra)
        return flags


def extension_flags(config: Config, flags: dict[str, Any], sources: Sources) -> dict[str, Flag]:
    found: dict[str, Flag] = {}
    for source in sources.find(config, flags):
        if not source.builtin:
            # A broken one is reported when the agent loads it.
            with contextlib.suppress(*FAULTS):
                found |= source.load().flags
    return found


async def _settle_trust(config: Config, ui: UI) -> None:
    if not config.undecided:
        return
    if ui.mode != "terminal":
        ignored = ", ".join(config.undecided)
        config.warn(
            f"This project is not trusted, so these are ignored: {ignored}. Pass --approve to use them."
        )
        return
    parent = os.path.dirname(config.cwd)
    answer = await ui.select(
        f"Trust {config.cwd}?",
        [
            Choice("always", "Trust this folder"),
            Choice("once", "Trust it for this run only"),
            Choice("parent", "Trust everything under", parent),
            Choice("not now", "Not now"),
            Choice("never", "Never trust this folder"),
        ],
        message="\n".join(["These can run code as you, and load only if you trust it:", *_inventory(config)]),
    )
    if answer is None:
        raise Cancelled
    config.decide(
        answer in ("always", "once", "parent"),
        remember=answer in ("always", "parent", "never"),
        folder=parent if answer == "parent" else None,
    )


def _inventory(config: Config) -> list[str]:
    lines = []
    for name in config.undecided:
        try:
            inside = sorted(os.listdir(os.path.join(config.cwd, name)))
        except OSError:
            inside = []
        more = f" and {len(inside) - 6} more" if len(inside) > 6 else ""
        lines.append(f"  {name}" + (f": {', '.join(inside[:6])}{more}" if inside else ""))
    return lines
