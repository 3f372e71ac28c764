"""Moving the conversation and the files together: /undo, /redo, and the offer of /tree and /fork."""

from collections.abc import Sequence
from contextvars import ContextVar

from pith.api import Agent, Cancelled, Choice, Navigate, PithError, Proceed, ToolResultMessage, text_of
from pith.api.session import Entry, MessageEntry, Session
from pith.api.workspace import Mask
from pith.bundled.undo import OnConflict, enabled, history, recorder_of
from pith.bundled.undo.history import FORMAT, REDONE, UNDONE, Changes, Step, backwards, recorded, shown
from pith.bundled.undo.report import Diff, Report, listed, names, unified
from pith.bundled.undo.restore import Plan, carry_out, make_plan
from pith.bundled.undo.versions import Change

_BEYOND_REACH = "anything that commands changed in ignored folders, in .git or outside the project"
_NOTHING_RECORDED = "files that were written while undo was off, or by another program"
_ONLY_CONVERSATION = "conversation"
_CANCEL = Choice("cancel", "Cancel")
_MAX_PREVIEWED = 20

_files_are_decided = ContextVar("files_are_decided", default=False)


async def undo(agent: Agent, on_conflict: OnConflict | None) -> Report:
    await recorder_of(agent).complete()
    entries = history.last_prompt(agent.session)
    if not (entries and (prompt := history.prompt_of(entries[0]))):
        raise PithError("There is no prompt to undo")
    text = text_of(prompt.content)
    plan = await _plan(agent, backwards(recorded(entries).steps), _uncovered(agent, entries))
    overwrite = await _confirm(agent, "Undo", plan, on_conflict)
    title = " ".join(text.split())
    summary = f"Undid “{title[:60]}{'…' * (len(title) > 60)}”. /redo brings it back."
    report = await _move(agent, entries[0].parent_id, UNDONE, plan, overwrite, summary)
    agent.ui.set_editor_text(text)
    return report


async def redo(agent: Agent, on_conflict: OnConflict | None) -> Report:
    await recorder_of(agent).complete()
    undone = _last_undone(agent.session)
    plan = await _plan(agent, backwards(undone.steps), undone.uncovered)
    overwrite = await _confirm(agent, "Redo", plan, on_conflict)
    # In a fork, the place that was left belongs to another session.
    leaf = undone.leaf if undone.leaf and agent.session.get(undone.leaf) else agent.session.leaf_id
    return await _move(agent, leaf, REDONE, plan, overwrite, "Redone.")


async def diff(agent: Agent, scope: str) -> Diff:
    await recorder_of(agent).complete()
    copies = recorder_of(agent).copies
    entries = history.last_prompt(agent.session) if scope == "prompt" else agent.session.branch()
    found = recorded(entries)
    changes = [Change(run.path, run.before, run.after) for runs in history.runs(found.steps) for run in runs]
    text = await copies.call(lambda: unified(copies, changes))
    return Diff(list(dict.fromkeys(names(changes))), agent.state(Mask).text(text), found.uncovered)


async def offer_files(agent: Agent, move: Navigate, proceed: Proceed[Navigate, None]) -> None:
    if _files_are_decided.get() or move.leaf_id == agent.session.leaf_id:
        return await proceed(move)
    await recorder_of(agent).complete()
    origin = agent.session.leaf_id
    left, entered = history.route(agent.session, move.leaf_id)
    steps = backwards(recorded(left).steps) + recorded(entered).steps
    plan = await _plan(agent, steps, _uncovered(agent, left + entered))
    if not plan.changes:
        return await proceed(move)
    leave = Choice(_ONLY_CONVERSATION, "Leave the files as they are")
    choices = [*_choices("Put the files back", plan), leave]
    answer = await _ask(agent, "Put the files as they were at that point?", plan, choices)
    await proceed(move)
    if answer != _ONLY_CONVERSATION:
        report, done = await _restore(agent, plan, answer == "overwrite", "The files are as they were then.")
        agent.session.add_custom(UNDONE, Changes(FORMAT, done, leaf=origin))
        agent.ui.notify(str(report), "warning" if report.failed else "info")
    return None


def _last_undone(session: Session) -> Changes:
    for entry in reversed(session.branch()):
        if undone := history.changes_in(entry, UNDONE):
            return undone
        if history.prompt_of(entry):
            break
    raise PithError("There is nothing to redo")


def _uncovered(agent: Agent, entries: Sequence[Entry]) -> list[str]:
    messages = (entry.message for entry in entries if isinstance(entry, MessageEntry))
    results = [message for message in messages if isinstance(message, ToolResultMessage)]
    tools = agent.tools.all
    changes = recorded(entries)
    notes = changes.uncovered
    edited = any(r.tool_name == "edit" and not r.is_error for r in results)
    if not (changes.steps or notes) and (edited or not enabled(agent)):
        notes.append(_NOTHING_RECORDED)
    if any(r.tool_name not in tools or tools[r.tool_name].effect == "execute" for r in results):
        notes.append(_BEYOND_REACH)
    return notes


async def _plan(agent: Agent, steps: list[Step], uncovered: list[str]) -> Plan:
    # A session file may have come from anywhere, so its paths are not taken on trust.
    recorder = recorder_of(agent)
    outside = {path for path in {step.path for step in steps} if not recorder.covers(path)}
    inside = [step for step in steps if step.path not in outside]
    plan = await recorder.copies.call(lambda: make_plan(recorder.copies, inside))
    plan.uncovered += [f"{shown(path)} (outside the project)" for path in sorted(outside)] + uncovered
    return plan


def _conflicts(plan: Plan) -> list[str]:
    return [f"{shown(path)} ({reason})" for path, reason in plan.conflicts.items()]


def _choices(action: str, plan: Plan) -> list[Choice]:
    if not plan.conflicts:
        return [Choice("keep", action)]
    return [
        Choice("keep", f"{action}, but keep the files in conflict"),
        Choice("overwrite", f"{action}, and overwrite the files in conflict"),
    ]


async def _confirm(agent: Agent, action: str, plan: Plan, on_conflict: OnConflict | None) -> bool:
    """Whether to overwrite the files in conflict. Raises if the user would rather not go on."""
    if on_conflict or not (plan.conflicts or (plan.changes and agent.ui.mode == "terminal")):
        return on_conflict == "overwrite"
    if not agent.ui.can_ask:
        command = f"/{action.lower()}"
        advice = f"`{command} keep` leaves those files as they are; `{command} overwrite` replaces them."
        raise PithError("\n".join(["Nothing was changed.", *listed("Conflict", _conflicts(plan)), advice]))
    return await _ask(agent, f"{action} the last prompt?", plan, _choices(action, plan)) == "overwrite"


async def _ask(agent: Agent, title: str, plan: Plan, choices: list[Choice]) -> str:
    copies = recorder_of(agent).copies
    calm = [change for change in plan.changes if change.path not in plan.conflicts]
    contested = [change for change in plan.changes if change.path in plan.conflicts]
    lines = [
        *listed("Conflict", _conflicts(plan)),
        *listed("Restore", names(change for change in calm if change.after)),
        *listed("Remove", names(change for change in calm if not change.after)),
        *listed("Not covered", plan.uncovered),
    ]

    def preview() -> str:
        for change in contested[:_MAX_PREVIEWED]:
            copies.capture(change.path)
        return unified(copies, (contested + calm)[:_MAX_PREVIEWED])

    changes = agent.state(Mask).text(await copies.call(preview))
    answer = await agent.ui.select(title, [*choices, _CANCEL], message="\n".join(lines), diff=changes)
    if answer is None or answer not in [choice.value for choice in choices]:
        raise Cancelled
    return answer


async def _restore(agent: Agent, plan: Plan, overwrite: bool, summary: str) -> tuple[Report, list[Step]]:
    copies = recorder_of(agent).copies
    done, failed = await copies.call(lambda: carry_out(copies, plan, overwrite=overwrite))
    restored, removed = names(c for c in done if c.after), names(c for c in done if not c.after)
    report = Report(summary, restored, removed, [] if overwrite else _conflicts(plan), failed, plan.uncovered)
    return report, [Step.of(change, in_place=change.path in plan.in_place) for change in done]


async def _move(
    agent: Agent, leaf: str | None, kind: str, plan: Plan, overwrite: bool, summary: str
) -> Report:
    report = Report(summary)

    async def perform() -> Session:
        nonlocal report
        session, origin = agent.session, agent.session.leaf_id
        report, done = await _restore(agent, plan, overwrite, summary)
        session.move(leaf)
        # The last entry in the file is the leaf, so this also makes the move outlast a restart.
        session.add_custom(kind, Changes(FORMAT, done if kind == UNDONE else [], leaf=origin))
        return session

    _files_are_decided.set(True)
    await agent.navigate(Navigate("tree", leaf), perform)
    return report
