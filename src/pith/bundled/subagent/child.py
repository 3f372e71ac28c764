"""Running one child agent to its answer."""

import asyncio
import os
from collections import deque
from typing import Annotated

from msgspec import Meta

from pith.api import (
    Agent,
    Event,
    Record,
    Text,
    ToolCall,
    ToolError,
    ToolExecutionStart,
    ToolResult,
    TurnEnd,
    UserMessage,
    explain,
)
from pith.api.session import Session
from pith.bundled.subagent import Tally
from pith.bundled.subagent.roles import Role, find_roles

_Positive = Annotated[int, Meta(ge=1)]
_BRIEF = "You work for another agent, which sees only your last message. Put your whole answer there."
_LINES_SHOWN = 5
_MAX_ANSWER = 50_000


class Settings(Record, frozen=True):
    max_depth: _Positive = 2
    max_parallel: _Positive = 4  # for each parent
    max_per_prompt: _Positive = 32  # at all depths together


class Slots(asyncio.Semaphore):
    """How many more children a parent may have running."""


def _depth(agent: Agent) -> int:
    return _depth(agent.parent) + 1 if agent.parent else 0


def _role(agent: Agent, name: str | None) -> Role:
    roles = find_roles(agent) if name else {}
    if name and name not in roles:
        raise ToolError(f"There is no role `{name}`. Roles: {', '.join(roles) or 'none'}")
    return roles[name] if name else Role()


async def delegate(
    agent: Agent, call: ToolCall, task: str, role_name: str | None, model: str | None
) -> ToolResult:
    settings = agent.config.section("subagent", Settings)
    role, tally = _role(agent, role_name), agent.root.state(Tally)
    if tally.started >= settings.max_per_prompt:
        raise ToolError(f"The limit of {settings.max_per_prompt} sub-agents for one prompt is reached")
    tally.started += 1
    pattern = model or role.model
    await agent.models.prepare(pattern)
    chosen = agent.models.resolve(pattern) if pattern else None
    async with agent.state(Slots, settings.max_parallel):
        cwd, path = agent.config.cwd, agent.session.path
        session = Session.create(cwd, path and agent.store.directory(cwd), parent=path)
        session.set_name(f"{role.name or 'subagent'}: {task[:60]}")
        instructions = f"{_BRIEF}\n\n{role.instructions}".strip()
        async with await agent.spawn(session, tools=role.tools, role_instructions=instructions) as child:
            if chosen:
                child.set_model(await agent.models.measure(chosen[0]), chosen[1])
            if _depth(child) >= settings.max_depth:
                child.tools.switch("subagent", False)
            return await _run(agent, child, call, task)


async def _run(parent: Agent, child: Agent, call: ToolCall, task: str) -> ToolResult:
    model = child.require_model()
    details = {"sessionFile": child.session.path, "model": model.key}
    lines: deque[str] = deque(maxlen=_LINES_SHOWN)

    def follow(event: Event) -> None:
        if isinstance(event, ToolExecutionStart):
            lines.append(" ".join(f"{event.tool_name} {next(iter(event.args.values()), '')}"[:200].split()))
            call.report(ToolResult([Text("\n".join(lines))], details))
        elif isinstance(event, TurnEnd) and parent.session.path:
            os.utime(parent.session.path)  # so that --continue finds the parent after a crash

    child.hooks.listen(follow)
    # Sent as a message, since a task that starts with a slash is no command.
    child.send(UserMessage([Text(task)]))
    try:
        outcome = await child.wait()
    finally:
        await child.abort()
        usage = child.session.stats().usage
        parent.session.add_usage("subagent", model.provider, model.id, usage)
    answer = outcome.text
    if len(answer) > _MAX_ANSWER:
        answer = f"{answer[:_MAX_ANSWER]}\n[Cut: the rest is in its session.]"
    if outcome.error or (outcome.reply and outcome.reply.stop_reason == "length"):
        cause = explain(outcome.error) if outcome.error else "its answer was cut off at the output limit"
        return ToolResult([Text(f"The sub-agent failed: {cause}\n{answer}".strip())], details, is_error=True)
    return ToolResult([Text(answer or "(The sub-agent gave no answer.)")], details)
