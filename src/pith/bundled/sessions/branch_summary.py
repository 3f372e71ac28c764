"""Summarising the branch that a move leaves behind."""

from pith.api import Agent, AssistantMessage, Message, Record, Usage
from pith.api.session import Session
from pith.api.summary import file_lines, summarize, touched_files

_INSTRUCTIONS = """\
The transcript is a line of work that the user is leaving, to try another way from an earlier point.
Do not continue it. Write notes for whoever takes over: what was wanted, what was tried, what worked,
what failed and why, and what has been changed on disk. Keep exact paths, names and errors. Be brief."""


class Summary(Record, frozen=True):
    text: str
    files: dict[str, list[str]]
    usage: Usage


def left_behind(session: Session, leaf_id: str | None) -> list[tuple[str, Message]]:
    """What the model has in view now and will lack at `leaf_id`, by entry id. Empty if it did nothing."""
    shared = set(session.branch_ids(leaf_id)) if leaf_id else set()
    in_view = zip(session.context.entry_ids, session.context.messages, strict=True)
    left = [(id, message) for id, message in in_view if id not in shared]
    return left if any(isinstance(m, AssistantMessage) or hasattr(m, "summary") for _, m in left) else []


async def summarize_branch(agent: Agent, leaf_id: str | None, focus: str | None) -> Summary | None:
    if not (left := left_behind(agent.session, leaf_id)):
        return None
    messages = [message for _, message in left]
    instructions = f"{_INSTRUCTIONS}\nAbove all: {focus}" if focus else _INSTRUCTIONS
    agent.ui.progress("branch-summary", "Summarizing the branch")
    try:
        notes, usage = await summarize(agent, messages, instructions, "branchSummary")
    finally:
        agent.ui.progress("branch-summary", None)
    earlier = (agent.session.get(id) for id, message in left if hasattr(message, "summary"))
    files = touched_files(messages, (getattr(entry, "details", None) for entry in earlier))
    return Summary("\n\n".join([notes, *file_lines(files)]), files, usage) if notes else None
