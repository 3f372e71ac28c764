"""A session: an append-only tree of entries, a place in it, and the context that the place gives."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Raw
from msgspec.structs import replace

from pith.session import entries as kinds
from pith.session.context import Context
from pith.session.entries import Entry, Header, timestamp
from pith.session.log import ROOT, Log
from pith.session.opening import load, new_header, path_for
from pith.session.saving import Saver
from pith.types.errors import PithError
from pith.types.json import encode
from pith.types.messages import Block, CustomMessage, Image, Message, SystemMessage, Text, ThinkingLevel
from pith.types.usage import Usage

if TYPE_CHECKING:
    from pith.session.prompts import Prompts
    from pith.session.stats import Stats, Tally
    from pith.session.tree import Node

E = TypeVar("E", bound=Entry)


class Session:
    """`warnings` grows as damage or trouble with the disk is found; whoever shows them may clear it."""

    def __init__(self, header: Header, log: Log, path: str | None, cwd: str) -> None:
        self.header = header
        self.id = header.id
        self.cwd = cwd
        self.context = Context()
        self.warnings = log.warnings
        self._log = log
        self._saver = Saver(log, header, path)
        self._tally: Tally | None = None
        self._prompts: Prompts | None = None
        self._branch: list[int] = []
        self._moved = False
        self._go_to(len(log) - 1)
        self.name = self._stored_name()

    @classmethod
    def create(
        cls, cwd: str, directory: str | None, *, id: str | None = None, parent: str | None = None
    ) -> "Session":
        """A new session, in memory if `directory` is None. Its file appears with the first message."""
        header = new_header(cwd, id, parent)
        path = directory and path_for(header, directory)
        return cls(header, Log(), path, cwd)

    @classmethod
    def open(cls, path: str, cwd: str | None = None, *, writable: bool = True) -> "Session":
        """Raises `SessionBusy` if another pith has it, unless it is opened only to be read or forked."""
        path, cwd = os.path.abspath(path), cwd or os.getcwd()
        if writable and not os.path.lexists(path):
            return cls(new_header(cwd, None, None), Log(), path, cwd)
        header, log = load(path, cwd, writable=writable)
        return cls(header, log, path, header.cwd or cwd)

    def close(self) -> None:
        if self._moved:
            self.add_custom("pith.position")  # A session opens at its last line.
        self._saver.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> str | None:
        return self._saver.path

    @property
    def leaf_id(self) -> str | None:
        return self._log.id_of(self._leaf)

    @property
    def _leaf(self) -> int:
        return self._branch[-1] if self._branch else ROOT

    def add_message(self, message: Message) -> Entry:
        entry: Entry
        if isinstance(message, CustomMessage):
            fields = (message.custom_type, message.content, message.display, message.details)
            entry = self._hold(kinds.CustomMessageEntry, *fields)
        else:
            entry = self._hold(kinds.MessageEntry, message)
        self._saver.save(create=not isinstance(message, SystemMessage))
        return entry

    def add_custom(self, custom_type: str, data: Any = None) -> kinds.CustomEntry:
        return self._add(kinds.CustomEntry, custom_type, data)

    def add_model_change(self, provider: str, model_id: str) -> kinds.ModelChange:
        return self._add(kinds.ModelChange, provider, model_id)

    def add_thinking_level(self, level: ThinkingLevel) -> kinds.ThinkingLevelChange:
        return self._add(kinds.ThinkingLevelChange, level)

    def add_usage(self, kind: str, provider: str, model: str, usage: Usage) -> kinds.UsageEntry:
        return self._add(kinds.UsageEntry, kind, provider, model, usage)

    def set_name(self, name: str | None) -> kinds.NameChange:
        name = " ".join((name or "").split())
        self.name = name or None
        return self._add(kinds.NameChange, name)

    def set_label(self, id: str, label: str | None) -> kinds.Label:
        self._number(id)
        return self._add(kinds.Label, id, " ".join((label or "").split()) or None)

    def add_compaction(
        self,
        summary: str,
        first_kept_entry_id: str | None,
        tokens_before: int,
        *,
        details: Any = None,
        usage: Usage | None = None,
    ) -> kinds.Compaction:
        """Put a summary in place of everything before an entry, or of everything if that is None."""
        if first_kept_entry_id and self._depth(self._number(first_kept_entry_id)) is None:
            raise PithError(f"Entry {first_kept_entry_id} is not on the active branch")
        prompt = self.context.prompt
        checkpoint = prompt.checkpoint() if prompt.text or prompt.tools else None

        def build(id: str, parent_id: str | None, when: str) -> kinds.Compaction:
            kept = first_kept_entry_id or id
            return kinds.Compaction(
                id, parent_id, when, summary, kept, tokens_before, checkpoint, details, usage
            )

        entry = self._add(build)
        self._rebuild()
        return entry

    def add_context_edits(
        self, edits: Mapping[str, str | Sequence[Block | Image] | None]
    ) -> list[kinds.ContextEdit]:
        """Replace the content of messages, by entry id, in the model's context only. None drops one."""
        for id in edits:
            self._number(id)
        added = []
        for id, content in edits.items():
            blocks = [Text(content)] if isinstance(content, str) else content
            added.append(
                self._hold(kinds.ContextEdit, id, None if blocks is None else kinds.Replacement([*blocks]))
            )
        self._saver.save()
        self._rebuild()
        return added

    def add_branch_summary(
        self, summary: str, from_id: str | None, *, details: Any = None, usage: Usage | None = None
    ) -> kinds.BranchSummary:
        """After a `move`, record what happened on the branch that ended at `from_id`."""
        return self._add(kinds.BranchSummary, summary, from_id or "root", details, usage)

    def _add(self, kind: Callable[..., E], *fields: Any) -> E:
        entry = self._hold(kind, *fields)
        self._saver.save()
        return entry

    def _hold(self, kind: Callable[..., E], *fields: Any) -> E:
        if self._log.catch_up():
            self._log.warn("another program added to this session; /tree shows its turns on their own branch")
        while (id := os.urandom(4).hex()) in self._log.numbers:
            pass
        entry = kind(id, self.leaf_id, timestamp(), *fields)
        self._branch.append(self._log.hold(encode(entry) + b"\n"))
        self._moved = False
        self.context.add(entry)
        return entry

    def refresh(self) -> bool:
        """Between turns, take up what another program (Pi) has added. True if the context has changed."""
        if not self._log.catch_up():
            return False
        self.name = self._stored_name()
        newest = len(self._log) - 1
        if self._leaf in self._log.path_to(newest):
            self._log.warn("another program added to this session; going on after its turns")
            self._go_to(newest)
            return True
        self._log.warn("another program added to this session; /tree shows its turns on their own branch")
        return False

    def move(self, entry_id: str | None) -> None:
        """Continue after this entry, or from the very start."""
        self._go_to(ROOT if entry_id is None else self._number(entry_id))
        self._moved = self._leaf != len(self._log) - 1

    def _go_to(self, number: int) -> None:
        self._branch = self._log.path_to(number)
        self._rebuild()
        entry = self._log.entry
        self.context.restore_choices(
            map(entry, reversed(self._branch)), map(entry, self._marked("thinking_level_change")[-1:])
        )

    def _rebuild(self) -> None:
        """Read the entries that the context is made of, and no others."""
        log, branch = self._log, self._branch
        compaction, start, split = None, 0, 0
        for number in reversed(log.marks["compaction"]):
            depth = self._depth(number)
            if depth is not None and isinstance(entry := log.entry(number), kinds.Compaction):
                first = self._depth(log.numbers.get(entry.first_kept_entry_id, number))
                compaction, start, split = entry, depth if first is None else min(first, depth), depth + 1
                break
        recent = [log.entry(number) for number in branch[start:]]
        self.context.rebuild(compaction, recent[: split - start], recent[split - start :])

    def _number(self, id: str) -> int:
        number = self._log.numbers.get(id, ROOT)
        if self._log.id_of(number) != id:
            raise PithError(f"This session has no entry {id}")
        return number

    def _depth(self, number: int) -> int | None:
        depth = bisect_left(self._branch, number)
        return depth if self._branch[depth : depth + 1] == [number] else None

    def _marked(self, mark: str) -> list[int]:
        return [number for number in self._log.marks.get(mark, ()) if self._depth(number) is not None]

    def _stored_name(self) -> str | None:
        latest = map(self._log.entry, self._log.marks["session_info"][-1:])
        return next(
            (e.name.strip() or None for e in latest if isinstance(e, kinds.NameChange) and e.name), None
        )

    def get(self, id: str) -> Entry | None:
        number = self._log.numbers.get(id, ROOT)
        return self._log.entry(number) if self._log.id_of(number) == id else None

    def custom(self, custom_type: str) -> list[Any]:
        """The data of the active branch's custom entries of one type, oldest first."""
        found = map(self._log.entry, self._marked(f"custom:{custom_type}"))
        return [entry.data for entry in found if isinstance(entry, kinds.CustomEntry)]

    def labels(self) -> dict[str, kinds.Label]:
        """The label entries in force, by the id of their target."""
        found = map(self._log.entry, self._log.marks["label"])
        latest = {entry.target_id: entry for entry in found if isinstance(entry, kinds.Label)}
        return {target: entry for target, entry in latest.items() if entry.label}

    def branch(self, leaf_id: str | None = None) -> Sequence[Entry]:
        """The entries from the root to a leaf, by default the current one. Each is read when reached."""
        from pith.session.tree import Entries

        return Entries(self._log, self._log.path_to(self._number(leaf_id) if leaf_id else self._leaf))

    def branch_ids(self, leaf_id: str | None = None) -> list[str]:
        """The ids alone, for which nothing is read."""
        numbers = self._log.path_to(self._number(leaf_id)) if leaf_id else self._branch
        return [self._log.ids[number] for number in numbers]

    def prompts(self) -> dict[str, str]:
        """The text of the user's messages on the active branch, by entry id, oldest first."""
        from pith.session.prompts import Prompts

        self._prompts = self._prompts or Prompts(self._log)
        return self._prompts.on(self._branch)

    def entries(self) -> Sequence[Entry]:
        """All entries in order of arrival. Each is read when reached."""
        from pith.session.tree import Entries

        return Entries(self._log, range(len(self._log)))

    def tree(self) -> "list[Node]":
        """The roots."""
        from pith.session.tree import grow

        return grow(self._log, self.labels())

    def raw_entries(self, since: str | None = None) -> list[Raw]:
        """All entries after `since` as they are stored, with the fields that pith does not know."""
        first = 0 if since is None else self._number(since) + 1
        return [Raw(self._log.raw(number)) for number in range(first, len(self._log))]

    def raw_tree(self) -> Raw:
        """The tree as JSON, each node being `{entry, children, label?, labelTimestamp?}`."""
        from pith.session.tree import to_json

        return to_json(self.tree())

    def branch_lines(self) -> Iterator[bytes]:
        """A session file that holds the active branch alone."""
        yield encode(replace(self.header, version=kinds.VERSION)) + b"\n"
        yield from (self._log.raw(number) + b"\n" for number in [*self._branch])

    def stats(self) -> "Stats":
        """Counts and usage over all branches. Only entries that are new since the last call are read."""
        return self._tallied().count()

    async def stats_gently(self) -> "Stats":
        """The same, but letting other tasks run every millisecond or so while a long file is read."""
        return await self._tallied().count_gently()

    def _tallied(self) -> "Tally":
        from pith.session.stats import Tally

        self._tally = self._tally or Tally(self._log)
        return self._tally

    def copy(self, directory: str | None) -> "Session":
        """The same session, id and all, stored somewhere else."""
        from pith.session.copying import copy

        path = directory and path_for(self.header, directory)
        header = replace(self.header, version=kinds.VERSION)
        return Session(header, copy(self._log, range(len(self._log)), header, path), path, self.cwd)

    def fork(
        self,
        cwd: str,
        directory: str | None,
        *,
        leaf_id: str | EllipsisType | None = ...,
        id: str | None = None,
    ) -> "Session":
        """A new session with the branch that ends at `leaf_id`, or without that argument the whole tree."""
        from pith.session.copying import copy

        if leaf_id is ...:
            numbers: Sequence[int] = range(len(self._log))
        else:
            numbers = self._log.path_to(ROOT if leaf_id is None else self._number(leaf_id))
        header = new_header(cwd, id, self.path)
        path = directory and path_for(header, directory)
        fork = Session(header, copy(self._log, numbers, header, path), path, cwd)
        ours, theirs = self.labels(), fork.labels()
        for target in ours.keys() | theirs.keys():
            if ours.get(target) != theirs.get(target) and fork.get(target):
                fork.set_label(target, ours[target].label if target in ours else None)
        return fork
