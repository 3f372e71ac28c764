"""/trust: whether a project's own resources may load."""

import os
from typing import Literal

from pith.api import Agent, Choice, Record
from pith.api.config import saved_decision, update_json


class Trust(Record, frozen=True):
    folder: str
    trusted: bool
    saved_for: str | None
    saved: bool | None
    resources: list[str]

    def __str__(self) -> str:
        saved = f"{'trust' if self.saved else 'never trust'} {self.saved_for}" if self.saved_for else "none"
        state, fate = ("trusted", "Loaded") if self.trusted else ("not trusted", "Ignored")
        held = f"{fate}: {', '.join(self.resources)}" if self.resources else "Nothing here needs trust."
        return f"{self.folder} is {state}. Saved decision: {saved}.\n{held}"


def _trust(agent: Agent) -> Trust:
    config = agent.config
    folder, decision = saved_decision(config.trust_file, config.cwd) or (None, None)
    return Trust(config.cwd, config.trusted, folder, decision, config.protected)


async def trust(agent: Agent, decision: Literal["yes", "parent", "no", "forget"] | None = None) -> Trust:
    """Decide whether this project's settings, extensions and skills may load"""
    config, parent = agent.config, os.path.dirname(agent.config.cwd)
    choices = [
        Choice("yes", "Trust this folder"),
        Choice("parent", "Trust everything under", parent),
        Choice("no", "Never trust this folder"),
        Choice("forget", "Forget this folder's decision"),
    ]
    answer = decision or await agent.ui.select("Project trust", choices, message=str(_trust(agent)))
    before = config.trusted
    if answer == "forget":
        update_json(config.trust_file, [os.path.realpath(config.cwd)], None)
        config.approve = None
        config.reload()
    elif answer:
        config.decide(answer != "no", folder=parent if answer == "parent" else None)
    if config.trusted != before and config.protected:
        await agent.reload()
    return _trust(agent)
