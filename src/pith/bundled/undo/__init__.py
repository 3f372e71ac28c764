"""/undo, /redo and /diff. This module is on the start path; the rest loads when there is work for it."""

import asyncio
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from pith.api import (
    Agent,
    Disposition,
    Extension,
    Input,
    MessageEnd,
    Navigate,
    Proceed,
    Record,
    Run,
    Shutdown,
    ToolCall,
    ToolResult,
    UserMessage,
)

if TYPE_CHECKING:
    from pith.bundled.undo.recorder import Recorder

ext = Extension()

# The first snapshot is taken while the model thinks, but not before the request has gone out.
_HEAD_START_SECONDS = 0.05

OnConflict = Literal["keep", "overwrite"]

# Whether a move in the tree comes from a typed command. A program's own `fork` expects no question.
typed = ContextVar("typed", default=False)


class Settings(Record, frozen=True):
    enabled: bool = True


class _Slot:
    recorder: "Recorder | None" = None


def recorder_of(agent: Agent) -> "Recorder":
    """Children share their root's recorder, so that its prompt covers their work."""
    from pith.bundled.undo.recorder import Recorder

    slot = agent.root.state(_Slot)
    slot.recorder = slot.recorder or Recorder(agent.root)
    return slot.recorder


def enabled(agent: Agent) -> bool:
    return agent.config.section("undo", Settings).enabled


@ext.around(Run)
async def _cover_run(agent: Agent, run: Run, proceed: Proceed[Run, None]) -> None:
    if agent.parent or not enabled(agent):
        return await proceed(run)

    def get_ready() -> None:
        if any(tool.effect == "execute" for tool in agent.tools.enabled()):
            recorder_of(agent).get_ready()

    timer = asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, get_ready)
    try:
        return await proceed(run)
    finally:
        timer.cancel()
        if recorder := agent.state(_Slot).recorder:
            await recorder.settle()


@ext.around(ToolCall, order=110)
async def _cover_call(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    tool = agent.tools.all.get(call.name)
    if not tool or tool.effect == "read" or tool.delegates or not enabled(agent):
        return await proceed(call)
    async with recorder_of(agent).covering(call):
        return await proceed(call)


@ext.on(MessageEnd)
def _notice_prompt(agent: Agent, event: MessageEnd) -> None:
    if isinstance(event.message, UserMessage) and (recorder := agent.state(_Slot).recorder):
        recorder.new_prompt()


@ext.around(Input)
async def _notice_command(agent: Agent, given: Input, proceed: Proceed[Input, Disposition]) -> Disposition:
    token = typed.set(given.text.lstrip().startswith(("/tree", "/fork")))
    try:
        return await proceed(given)
    finally:
        typed.reset(token)


@ext.around(Navigate)
async def _offer_files(agent: Agent, move: Navigate, proceed: Proceed[Navigate, None]) -> None:
    attended = agent.ui.mode == "terminal" or (agent.ui.can_ask and typed.get())
    if move.kind not in ("tree", "fork") or agent.parent or not attended:
        return await proceed(move)
    from pith.bundled.undo.travel import offer_files

    return await offer_files(agent, move, proceed)


@ext.on(Shutdown)
async def _close(agent: Agent, event: Shutdown) -> None:
    if recorder := agent.state(_Slot).recorder:
        await recorder.close()


@ext.command
async def undo(agent: Agent, conflicts: OnConflict | None = None) -> object:
    """Take back the last prompt, and what it did to files"""
    from pith.bundled.undo import travel

    return await agent.exclusive(travel.undo(agent, conflicts))


@ext.command
async def redo(agent: Agent, conflicts: OnConflict | None = None) -> object:
    """Reverse /undo"""
    from pith.bundled.undo import travel

    return await agent.exclusive(travel.redo(agent, conflicts))


@ext.command
async def diff(agent: Agent, scope: Literal["prompt", "session"] = "prompt") -> object:
    """Show what the agent changed in this prompt, or in this session"""
    from pith.bundled.undo import travel

    return await travel.diff(agent, scope)


@ext.renderer("/diff")
def _draw_diff(data: object, width: int, expanded: bool) -> list[str]:
    from pith.bundled.undo.report import draw

    return draw(data, width)
