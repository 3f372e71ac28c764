"""The `edit` and `write` tools: plan a change, then show it or carry it out."""

import asyncio
from collections.abc import Sequence

import msgspec

from pith.api import Agent, Text, ToolCall, ToolError, ToolResult
from pith.api.workspace import Encoding, Mask, Stat
from pith.bundled.tools import Edit
from pith.bundled.tools.diff import Diff
from pith.bundled.tools.limits import format_size
from pith.bundled.tools.matching import Change, Mismatch, find_changes
from pith.bundled.tools.paths import existing_file
from pith.bundled.tools.seen import Seen
from pith.bundled.tools.splicing import decode, rewrite, splice
from pith.bundled.tools.syntax import new_syntax_error

_LARGEST = 256 << 20
_PREVIEW_CHARACTERS = 1 << 20  # whoever approves a change must see all of it


class Plan(msgspec.Struct, frozen=True):
    path: str  # as the model gave it
    full: str
    before: str
    changes: list[Change]
    data: bytes
    notes: list[str]
    seen: bool = True  # whether the agent will know all that is in the file


class _OneAtATime(asyncio.Lock):
    """Scripts and child agents can change a file side by side, and a remote workspace takes its time."""


async def edit(agent: Agent, path: str, edits: Sequence[Edit]) -> ToolResult:
    async with agent.root.state(_OneAtATime):
        plan = await _plan_edit(agent, path, edits)
        count = len(plan.changes)
        return await _carry_out(agent, plan, f"Edited {path}: {count} replacement{'s' * (count > 1)}.")


async def write(agent: Agent, path: str, content: str) -> ToolResult:
    async with agent.root.state(_OneAtATime):
        plan = await _plan_write(agent, path, content)
        return await _carry_out(agent, plan, f"Wrote {len(plan.data)} bytes to {path}.")


async def preview(agent: Agent, call: ToolCall) -> str:
    path = call.arguments["path"]
    if call.name == "write":
        plan = await _plan_write(agent, path, call.arguments["content"])
    else:
        plan = await _plan_edit(agent, path, msgspec.convert(call.arguments["edits"], list[Edit]))
    mask = agent.state(Mask)
    return mask.text(Diff(path, plan.before, plan.changes, _PREVIEW_CHARACTERS).unified(mask.text))


async def _carry_out(agent: Agent, plan: Plan, summary: str) -> ToolResult:
    before, changes = plan.before, plan.changes
    details = Diff(plan.path, before, changes).details(agent.state(Mask).text)
    if not before:
        del details["patch"]  # it would be a third copy of the content
    broken = new_syntax_error(plan.path, before, changes)
    await agent.workspace.write(plan.full, plan.data)
    if plan.seen and (found := await agent.workspace.stat(plan.full)):
        agent.state(Seen, agent).note(plan.full, found, plan.data)
    lines = [summary, *plan.notes, *([f"Warning: {broken}"] if broken else [])]
    return ToolResult([Text("\n".join(lines))], details)


async def _plan_edit(agent: Agent, path: str, edits: Sequence[Edit]) -> Plan:
    full, found = await existing_file(agent, path)
    data = await _load(agent, path, full, found)
    decoded = decode(data)
    if decoded is None:
        raise ToolError(f"{path} is a binary file, which edit cannot change")
    text, encoding = decoded
    try:
        changes = find_changes(text, edits)
    except Mismatch as mismatch:
        from pith.bundled.tools.mismatch import explain_mismatch

        raise ToolError(explain_mismatch(path, text, mismatch, agent.state(Mask))) from None
    if all(text[change.start : change.end] == change.new for change in changes):
        raise ToolError(f"Nothing to change in {path}: the new text is the same as the old")
    notes = []
    if loose := [str(text.count("\n", 0, change.start) + 1) for change in changes if change.loose]:
        notes.append(
            f"The match at line {', '.join(loose)} was loose, not exact: "
            "the file differed from oldText in quotes, dashes or spaces."
        )
    seen = not agent.state(Seen, agent).changed(full, found, data)
    return Plan(path, full, text, changes, splice(path, data, text, encoding, changes), notes, seen)


async def _plan_write(agent: Agent, path: str, content: str) -> Plan:
    if not path or path.endswith("/"):
        raise ToolError(f"{path!r} does not name a file")
    full = agent.workspace.resolve(path)
    data = b""
    if await agent.workspace.stat(full):
        _, found = await existing_file(agent, path)
        data = await _load(agent, path, full, found)
        if agent.state(Seen, agent).changed(full, found, data):
            raise ToolError(
                f"{path} has changed since you read it; nothing was written. Read it again first."
            )
    before, encoding = decode(data) or ("", Encoding())
    notes = []
    # `read` shows neither line ends nor the encoding, so a rewrite has to keep them.
    if "\n" in content and "\r" not in content and 0 < before.count("\n") == before.count("\r\n"):
        content = content.replace("\n", "\r\n")
        notes.append("It keeps its CRLF line ends.")
    if encoding.bom:
        content = content.removeprefix("\ufeff")
    data, written = rewrite(path, data if before else b"", encoding, content)
    if written != encoding:
        notes.append(f"It is now UTF-8, since {encoding.codec} cannot hold the new text.")
    elif encoding != Encoding():
        notes.append(f"It keeps its encoding, {encoding.codec}{' with a BOM' * bool(encoding.bom)}.")
    return Plan(path, full, before, [Change(0, len(before), content)], data, notes)


async def _load(agent: Agent, path: str, full: str, found: Stat) -> bytes:
    if found.size > _LARGEST:
        raise ToolError(f"{path} is {format_size(found.size)}; change files over 256 MB with bash")
    return await agent.workspace.read(full)
