"""What undo keeps in the session, and the net effect on files of going from one entry to another."""

import os
from collections.abc import Iterable, Sequence
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec

from pith.api import Record, UserMessage, replace
from pith.api.session import CustomEntry, Entry, MessageEntry, Session
from pith.bundled.undo.versions import Change, Version

FORMAT = 1
CHANGES = "pith.undo.changes"
UNDONE = "pith.undo.undone"
REDONE = "pith.undo.redone"


class Step(Record, frozen=True, array_like=True):
    """A `Change` as it is stored. `doubt` says why it should not be reversed unasked.

    An `in_place` step is known to have kept the file's hard links, so its reversal must too.
    """

    quoted_path: str  # JSON cannot hold every file name
    before: Version
    after: Version
    doubt: str = ""
    in_place: bool = False

    @classmethod
    def of(cls, change: Change, doubt: str = "", *, in_place: bool = False) -> "Step":
        return cls(quote_from_bytes(change.path), change.before, change.after, doubt, in_place)

    @property
    def path(self) -> bytes:
        return unquote_to_bytes(self.quoted_path)

    def reversed(self) -> "Step":
        return replace(self, before=self.after, after=self.before)


class Changes(Record, frozen=True):
    """The data of an entry: what one call changed or, with `leaf`, what an /undo from that leaf did."""

    format: int
    steps: list[Step] = []
    uncovered: list[str] = []
    leaf: str | None = None


def changes_in(entry: Entry, custom_type: str = CHANGES) -> Changes | None:
    if not isinstance(entry, CustomEntry) or entry.custom_type != custom_type:
        return None
    try:
        changes = msgspec.convert(entry.data, Changes)
    except msgspec.ValidationError:
        changes = None
    if changes is None or changes.format != FORMAT:
        return Changes(FORMAT, uncovered=["changes recorded in a form that this pith cannot read"])
    return changes


def prompt_of(entry: Entry) -> UserMessage | None:
    message = entry.message if isinstance(entry, MessageEntry) else None
    return message if isinstance(message, UserMessage) else None


def last_prompt(session: Session) -> list[Entry]:
    """The active branch from its last user message on. Empty if it has none."""
    entries = []
    for entry in reversed(session.branch()):
        entries.append(entry)
        if prompt_of(entry):
            return entries[::-1]
    return []


def route(session: Session, target: str | None) -> tuple[list[Entry], list[Entry]]:
    """The entries that a move to `target` leaves and those that it enters, each oldest first."""
    here = session.branch()
    there: Sequence[Entry] = session.branch(target) if target else []
    shared = min(len(here), len(there))
    while shared and here[shared - 1].id != there[shared - 1].id:
        shared -= 1
    return [here[n] for n in range(shared, len(here))], [there[n] for n in range(shared, len(there))]


def recorded(entries: Iterable[Entry]) -> Changes:
    found = [changes for entry in entries if (changes := changes_in(entry))]
    steps = [step for changes in found for step in changes.steps]
    notes = dict.fromkeys(note for changes in found for note in changes.uncovered)
    return Changes(FORMAT, steps, list(notes))


def backwards(steps: Sequence[Step]) -> list[Step]:
    return [step.reversed() for step in reversed(steps)]


def runs(steps: Iterable[Step]) -> list[list[Step]]:
    """Each path's steps, joined where one starts from the end of the last. A break is someone else's edit."""
    by_path: dict[str, list[Step]] = {}
    for step in steps:
        joined = by_path.setdefault(step.quoted_path, [])
        if joined and joined[-1].after == step.before:
            first = joined.pop()
            doubt, in_place = first.doubt or step.doubt, first.in_place and step.in_place
            step = Step(step.quoted_path, first.before, step.after, doubt, in_place)
        joined.append(step)
    net = ([run for run in by_path[path] if run.before != run.after] for path in sorted(by_path))
    return list(filter(None, net))


def shown(path: bytes) -> str:
    """A file name that is safe to print, whatever bytes it is made of."""
    text = os.fsdecode(path)
    return text if text.isprintable() else repr(path.decode(errors="backslashreplace"))
