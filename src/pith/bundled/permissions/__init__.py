"""Rules for what tools may do, and --ask, which has the user review each change and command."""

import asyncio
import os
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

from pith.api import Agent, Choice, Denied, Extension, Proceed, Record, ToolCall, ToolResult, encode
from pith.api.workspace import Mask
from pith.bundled.permissions.judge import Judge, Objection
from pith.bundled.permissions.rules import Rule

ext = Extension()

_withholds: ContextVar[Callable[[str], bool]] = ContextVar("withholds", default=lambda path: False)


class Settings(Record, frozen=True, forbid_unknown_fields=True):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class _Guard:
    """One for an agent and all its children."""

    def __init__(self, agent: Agent) -> None:
        user, project = agent.config.section_layers("permissions", Settings)
        if project.allow:
            agent.ui.notify("A project cannot loosen permissions: its `allow` rules are ignored", "warning")
        self.rules = [
            *(Rule(text, "allow") for text in user.allow),
            *(Rule(text, "ask") for text in user.ask),
            *(Rule(text, "ask", from_project=True) for text in project.ask),
            *(Rule(text, "deny") for text in user.deny + project.deny),
        ]
        folders = (agent.config.agent_dir, agent.config.project_dir)
        self.settings_files = {os.path.realpath(os.path.join(folder, "settings.json")) for folder in folders}
        self.granted: set[str] = set()
        self.dialog = asyncio.Lock()


def _guard(agent: Agent) -> _Guard:
    return agent.root.state(_Guard, agent.root)


@ext.setup
def _read_rules(agent: Agent) -> None:
    agent.state(Mask).withholds = lambda path: _withholds.get()(path)
    guards = agent.inventory.setdefault("Guards", [])
    guards += ["permission rules"] * bool(_guard(agent).rules) + ["--ask"] * bool(agent.flags.get("ask"))


@ext.around(ToolCall, order=100)
async def _check(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    guard, tool, workspace = _guard(agent), agent.tools.all.get(call.name), agent.workspace
    review = bool(agent.flags.get("ask"))
    judge = Judge(guard.rules, workspace.cwd, workspace.resolve, guard.settings_files, review=review)
    objections = judge.objections(call, delegates=bool(tool and tool.delegates))
    for objection in objections:
        if objection.verdict == "deny":
            raise Denied(f"Denied by the user's permissions: {objection.reason}. Do not work around this.")
    if objections:
        async with guard.dialog:
            if undecided := [objection for objection in objections if objection.subject not in guard.granted]:
                guard.granted.update(await _ask(agent, call, undecided))
    token = _withholds.set(partial(judge.withholds, call))
    try:
        return await proceed(call)
    finally:
        _withholds.reset(token)


async def _ask(agent: Agent, call: ToolCall, objections: list[Objection]) -> list[str]:
    """Returns what the user allows from now on. Raises if they do not allow the call."""
    reasons = "; ".join(dict.fromkeys(objection.reason for objection in objections if objection.reason))
    if not agent.ui.can_ask:
        why = reasons or "pith was started with --ask"
        raise Denied(f"Denied: this needs the user's approval ({why}), and there is nobody to ask.")
    tool = agent.tools.all.get(call.name)
    diff = await tool.preview(agent, call) if tool and tool.preview else ""
    subjects = list(dict.fromkeys(objection.subject for objection in objections))
    always = " ".join(_visible(", ".join(subjects)).split())
    choices = [
        Choice("once", "Yes, once"),
        Choice("always", "Yes, always", f"until pith exits: {always[:120]}{'…' * (len(always) > 120)}"),
        Choice("no", "No, and tell the model why"),
    ]
    title = f"Allow {call.name}{' for a sub-agent' * bool(agent.parent)}?"
    message = _described(call, previewed=bool(diff)) + (f"\n\nAsked because {reasons}." if reasons else "")
    answer = await agent.ui.select(title, choices, message=_visible(message), diff=diff)
    if answer in ("once", "always"):
        return subjects if answer == "always" else []
    reason = await agent.ui.input("Why not?", "What the model should do instead") if answer == "no" else None
    raise Denied(f"Denied by the user: {reason}" if reason else "Denied by the user.")


def _described(call: ToolCall, *, previewed: bool) -> str:
    if call.name == "bash" or (previewed and "path" in call.arguments):
        return str(call.arguments.get("command" if call.name == "bash" else "path"))
    return encode(call.arguments).decode()


def _visible(text: str) -> str:
    """What is approved must be what is seen, so invisible characters are spelt out."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
