"""`/tree`: moving within a session, and labelling its entries."""

from functools import partial
from typing import get_args

from pith.api import (
    Action,
    Agent,
    Cancelled,
    Choice,
    CustomMessage,
    Navigate,
    PithError,
    Record,
    UserMessage,
    text_of,
)
from pith.api.session import Entry, Session, message_of
from pith.bundled.sessions.branch_summary import left_behind, summarize_branch
from pith.bundled.sessions.outline import Filter, Outline, Row
from pith.bundled.sessions.switching import offer_prompt

_LONG = 1000  # entries; of more, the latest are shown while the others are read
_FILTERS: tuple[Filter, ...] = get_args(Filter)
_FILTER_KEYS = dict(zip(("noTools", "userOnly", "labeledOnly", "all"), _FILTERS[1:], strict=True))


class Tree(Record, frozen=True):
    rows: list[Row]

    def __str__(self) -> str:
        return "\n".join(f"{'>' if row.current else ' '} {row.id} {row}" for row in self.rows) or "No entries"


class Labelled(Record, frozen=True):
    entry_id: str
    label: str | None

    def __str__(self) -> str:
        id = self.entry_id
        return f"Labelled {id}: {self.label}" if self.label else f"Removed the label of {id}"


class Moved(Record, frozen=True):
    """`text` is the prompt that the move stops short of."""

    leaf_id: str | None
    text: str = ""
    summary: str | None = None

    def __str__(self) -> str:
        place = f"Moved to {self.leaf_id}" if self.leaf_id else "Moved to the start"
        return place + (", with a summary of the branch left" if self.summary else "")


async def tree(
    agent: Agent,
    entry: str | None = None,
    *,
    filter: Filter | None = None,
    label: str | None = None,
    summarize: bool = False,
    focus: str | None = None,
) -> Tree | Labelled | Moved:
    """Go to another point in the session, by picking it or by its id or label"""
    session, settings = agent.session, agent.config.settings
    if label is not None:
        target = _find(session, entry or session.leaf_id or "")
        return Labelled(target.id, session.set_label(target.id, label).label)
    if entry:
        return await _move(agent, _find(session, entry), summarize or focus is not None, focus)
    browser = _Browser(agent, filter or settings.tree_filter_mode)
    if not agent.ui.can_ask:
        return Tree(await browser.outline.rows(browser.filter))
    long = len(session.entries()) > _LONG
    rows = browser.outline.latest(browser.filter) if long else await browser.outline.rows(browser.filter)
    # A filter that hides everything can be changed in the picker.
    if not (rows or long or await browser.outline.rows("default")):
        return Tree(rows)
    target = _find(session, await browser.pick(rows))
    asked = summarize or focus is not None
    if not (asked or settings.branch_summary.skip_prompt) and left_behind(session, _landing(target)[0]):
        asked, focus = await _ask_about_summary(agent)
    return await _move(agent, target, asked, focus)


def _find(session: Session, reference: str) -> Entry:
    labelled = [id for id, entry in session.labels().items() if entry.label == reference]
    if entry := session.get(reference) or (session.get(labelled[0]) if len(labelled) == 1 else None):
        return entry
    if labelled:
        raise PithError(f"Several entries have the label {reference!r}: {', '.join(labelled)}")
    raise PithError(f"This session has no entry with the id or label {reference!r}. /tree lists them.")


def _landing(target: Entry) -> tuple[str | None, str]:
    """Choosing a prompt means going to just before it, to send it another way."""
    if isinstance(message := message_of(target), UserMessage | CustomMessage):
        return target.parent_id, text_of(message.content)
    return target.id, ""


async def _ask_about_summary(agent: Agent) -> tuple[bool, str | None]:
    choices = [
        Choice("no", "No summary"),
        Choice("yes", "Summarize"),
        Choice("focus", "Summarize, with a focus"),
    ]
    answer = await agent.ui.select("Bring along a summary of the branch that you leave?", choices)
    focus = await agent.ui.input("What should the summary focus on?") if answer == "focus" else ""
    if answer is None or focus is None:
        raise Cancelled
    return answer != "no", focus


async def _move(agent: Agent, target: Entry, summarize: bool, focus: str | None) -> Moved:
    session = agent.session
    leaf_id, text = _landing(target)
    summary = None

    async def perform() -> Session:
        nonlocal summary
        origin = session.leaf_id
        summary = await summarize_branch(agent, leaf_id, focus) if summarize else None
        session.move(leaf_id)
        if summary:
            session.add_branch_summary(summary.text, origin, details=summary.files, usage=summary.usage)
        return session

    await agent.navigate(Navigate("tree", leaf_id), perform)
    offer_prompt(agent, text)
    return Moved(leaf_id, text, summary.text if summary else None)


def _choices(rows: list[Row]) -> list[Choice]:
    one_branch = all(row.active for row in rows)  # which then needs no marks
    return [Choice(row.id, row.caption if one_branch else str(row), current=row.current) for row in rows]


class _Browser:
    def __init__(self, agent: Agent, filter: Filter) -> None:
        self.outline = Outline(agent.session)
        self.filter = filter
        self._agent = agent
        self._actions: list[Action] = []

    async def pick(self, rows: list[Row]) -> str:
        self._use(self.filter)
        ui = self._agent.ui
        if id := await ui.browse("Session tree", _choices(rows), self._refreshed, actions=self._actions):
            return id
        raise Cancelled

    def _use(self, filter: Filter) -> None:
        """The keys change in place, since the open picker reads them from this list."""
        self.filter, at = filter, _FILTERS.index(filter)

        def switch(key: str, label: str, to: Filter) -> Action:
            return Action(f"app.tree.filter.{key}", label, partial(self._switch, to))

        self._actions[:] = [
            Action("app.tree.editLabel", "label", self._relabel),
            switch("cycleForward", "next filter", _FILTERS[(at + 1) % len(_FILTERS)]),
            switch("cycleBackward", "", _FILTERS[at - 1]),
            switch("default", "", "default"),
        ]
        for key, each in _FILTER_KEYS.items():
            label = each.replace("-", " ") + " ✓" * (each == filter)
            self._actions.append(switch(key, label, "default" if each == filter else each))

    async def _switch(self, filter: Filter, _: str) -> list[Choice]:
        self._use(filter)
        return await self._refreshed()

    async def _refreshed(self) -> list[Choice]:
        return _choices(await self.outline.rows(self.filter))

    async def _relabel(self, id: str) -> list[Choice] | None:
        if not id or (label := await self._agent.ui.input("Label (empty to remove it)")) is None:
            return None
        self._agent.session.set_label(id, label)
        return await self._refreshed()
