"""Finds what changed in a project since the last look, and keeps a copy of all that it finds."""

import os
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter

import msgspec
from msgspec import msgpack

from pith.api import PithError
from pith.api.watch import Watcher
from pith.bundled.undo import git
from pith.bundled.undo.ignore import REPOSITORIES, Rules
from pith.bundled.undo.store import Store
from pith.bundled.undo.versions import (
    ABSENT,
    UNKNOWN,
    Change,
    Version,
    digest_of,
    inspect,
    is_folder,
    version,
)

MAX_FILE_BYTES = 10 << 20
# Files, and bytes copied in one look. A large folder outside git is seldom a project.
LIMITS_IN_GIT = 300_000, 1 << 30
LIMITS_ELSEWHERE = 100_000, 256 << 20
# A smaller project is copied whole, and so comes back even if a command deletes `.git` with it.
BORROW_ABOVE = 5000, 64 << 20

_IGNORED = "!"
_TO_COPY = "+"
_identity = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino", "st_mode")


class TooLarge(PithError):
    """The project is over the limit; looking again would not help."""


class Listing(msgspec.Struct, array_like=True):
    """One folder. A stamp stands for a file's status; it is 0 where the status proves nothing."""

    rules: int = 0
    stamps: dict[bytes, int] = {}
    folders: list[bytes] = []  # the subfolders that have listings of their own
    ignored_folders: list[bytes] = []
    packed_versions: bytes = b"\x80"  # left packed, as an unchanged folder never needs them

    def versions(self) -> dict[bytes, Version]:
        return _VERSIONS.decode(self.packed_versions)


_LISTING = msgpack.Decoder(Listing)
_VERSIONS = msgpack.Decoder(dict[bytes, Version])


class Scanner:
    """Folders are named by their path in the project, b"" for the top. After an error, start a new one."""

    def __init__(
        self, project: bytes, store: Store, excluded: Iterable[bytes], stop: threading.Event
    ) -> None:
        self._project, self._store, self._excluded, self._stop = project, store, set(excluded), stop
        self.watcher = Watcher()
        self._listings = store.listings()  # packed: some 70 bytes a file
        self._above = Rules.above(project)
        self._rules: dict[bytes, Rules] = {}
        in_git = self._above.repository or os.path.lexists(os.path.join(project, b".git"))
        self._max_files, self._max_bytes = LIMITS_IN_GIT if in_git else LIMITS_ELSEWHERE
        self._pending: dict[bytes, bytes] = {}  # new listings, parents first, with files yet to copy
        self._bytes_by_size: Counter[int] = Counter()
        self._files_seen = self._files_to_copy = 0
        self._unreadable: list[bytes] = []

    def scan(self, *, report: bool) -> list[Change]:
        """Catch up with the disk. Nothing is copied until it is known how much there is to copy."""
        first, dirty = not self._rules, self.watcher.changed()
        self._bytes_by_size, self._unreadable = Counter(), []
        self._files_seen = self._files_to_copy = 0
        self._survey(b"", self._above, None if first or dirty is None else _with_parents(dirty))
        max_bytes, in_git = self._largest_affordable_file(), set() if report else self._borrow()
        changes = [Change(label, UNKNOWN, UNKNOWN) for label in dirty or () if label.endswith(b"/")]
        changes += [Change(folder + b"/", UNKNOWN, UNKNOWN) for folder in self._unreadable]
        created = set()
        for folder in list(self._pending):
            # A folder that was ignored or unreadable until now is new to us, but its files are not new.
            comparable = report and (folder in self._listings or folder in created)
            new = _LISTING.decode(self._pending.pop(folder))
            versions = new.versions()
            self._store.keep(self._read(folder, versions, max_bytes, in_git), current=True)
            with self._store.transaction():
                found = self._settle(folder, new, versions)
            if comparable:
                changes += found
                created |= {path for path, before, _ in found if before != UNKNOWN and not is_folder(before)}
        if first:  # Another process may have left listings of folders that are gone.
            with self._store.transaction():
                for folder in self._listings.keys() - self._rules.keys():
                    self._forget(folder)
        if report and self._store.loan:
            self._store.keep(self._from_git(changes), current=False)
        return changes if report else []

    def _survey(self, folder: bytes, inherited: Rules, dirty: dict[bytes, bool] | None) -> None:
        """List a folder and its subfolders: all of them, or only those that `dirty` marks."""
        old = new = self._listing(folder)
        if dirty is None or dirty[folder] or folder not in self._rules:
            try:
                new = self._list(folder, inherited, old)
            except PermissionError:
                self._unreadable.append(folder)
                return
        for name in new.folders:
            child = os.path.join(folder, name)
            if dirty is None or new.rules != old.rules or new.stamps[name] != old.stamps.get(name):
                self._survey(child, self._rules[folder], None)
            elif child in dirty:
                self._survey(child, self._rules[folder], dirty)

    def _list(self, folder: bytes, inherited: Rules, old: Listing) -> Listing:
        path = os.path.join(self._project, folder) if folder else self._project
        self.watcher.add(path, folder)  # before listing, so that no change falls in between
        statuses = self._statuses(path)
        rules = inherited.inside(path, has_git=b".git" in statuses, has_rules=b".gitignore" in statuses)
        self._rules[folder] = rules
        stamps = {
            name: hash((status.st_ino, status.st_mode) if stat.S_ISDIR(status.st_mode) else _identity(status))
            for name, status in statuses.items()
        }
        new = old
        if stamps != old.stamps or rules.stamp != old.rules or folder not in self._listings:
            new = self._classify(path, statuses, stamps, rules, old)
            self._pending[folder] = msgpack.encode(new)
        for name in new.ignored_folders:
            self.watcher.add(os.path.join(path, name), os.path.join(folder, name, b""))
        return new

    def _statuses(self, path: bytes) -> dict[bytes, os.stat_result]:
        self._check_stop()
        statuses = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as entries:
            for entry in islice(entries, self._max_files + 1):
                try:  # noqa: SIM105 (a context manager for each file costs a fifth of the scan)
                    statuses[entry.name] = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    pass
        self._files_seen += len(statuses)
        if self._files_seen > self._max_files:
            raise TooLarge(f"the project has more than {self._max_files:,} files that are not ignored")
        return statuses

    def _classify(
        self,
        path: bytes,
        statuses: dict[bytes, os.stat_result],
        stamps: dict[bytes, int],
        rules: Rules,
        old: Listing,
    ) -> Listing:
        new, known, versions = Listing(rules.stamp, stamps), old.versions(), {}
        prefix = os.path.join(path, b"")
        for name, status in statuses.items():
            child, mode = prefix + name, status.st_mode
            unchanged = name in known and stamps[name] == old.stamps[name]
            if unchanged and rules.stamp == old.rules:
                ignored = known[name] == _IGNORED
            else:
                ignored = rules.ignores(child, stat.S_ISDIR(mode))
            if ignored or child in self._excluded:
                versions[name] = _IGNORED
                if stat.S_ISDIR(mode) and name not in REPOSITORIES and child not in self._excluded:
                    new.ignored_folders.append(name)
            elif stat.S_ISDIR(mode):
                versions[name] = version(mode)
                new.folders.append(name)
            elif unchanged and known[name] != _IGNORED:
                versions[name] = known[name]
            elif status.st_size > MAX_FILE_BYTES or not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                versions[name] = UNKNOWN
            else:
                versions[name] = _TO_COPY
                self._files_to_copy += 1
                self._bytes_by_size[status.st_size.bit_length()] += status.st_size
                if _may_change_unseen(status):
                    stamps[name] = 0
        new.packed_versions = msgpack.encode(versions)
        return new

    def _largest_affordable_file(self) -> int:
        """Where not everything fits, the small files are kept: those are the source code."""
        room = min(self._max_bytes, self._store.room())
        for bits, total in sorted(self._bytes_by_size.items()):
            room -= total
            if room < 0:
                return (1 << bits >> 1) - 1
        return MAX_FILE_BYTES

    def _borrow(self) -> set[str]:
        """The digests of what need not be copied, since git holds it."""
        if self._files_to_copy <= BORROW_ABOVE[0] and self._bytes_by_size.total() <= BORROW_ABOVE[1]:
            return set()
        loan = git.Loan.take(self._project)
        digests = git.staged_digests(self._project) if loan.changed_ns else set()
        if digests and not self._store.loan:
            self._store.borrow(loan)
        return digests

    def _from_git(self, changes: list[Change]) -> Iterator[tuple[bytes, Version, bytes]]:
        """Earlier contents that were left to git, which need not keep them any longer."""
        lent = [
            (path, held) for path, held, _ in changes if digest_of(held) and not self._store.has(path, held)
        ]
        contents = git.blobs(self._project, [digest_of(held) for _, held in lent])
        for (path, held), content in zip(lent, contents, strict=True):
            if content is not None:
                yield path, held, content

    def _read(
        self, folder: bytes, versions: dict[bytes, Version], max_bytes: int, in_git: set[str]
    ) -> Iterator[tuple[bytes, Version, bytes]]:
        """Fill in the versions of a folder's changed files, and give the contents to copy."""
        relative, absolute = os.path.join(folder, b""), os.path.join(self._project, folder, b"")
        for name in [name for name, held in versions.items() if held == _TO_COPY]:
            self._check_stop()
            held, content = inspect(absolute + name, max_bytes)
            versions[name] = UNKNOWN if is_folder(held) else held
            if content is not None and digest_of(held) not in in_git:
                yield relative + name, held, content

    def _settle(self, folder: bytes, new: Listing, versions: dict[bytes, Version]) -> list[Change]:
        """Make a folder's new listing the current one, and say how it differs."""
        old, prefix = self._listing(folder), os.path.join(folder, b"")
        known, changes = old.versions(), []
        for name in {**known, **versions}:
            path, before, after = prefix + name, known.get(name, ABSENT), versions.get(name, ABSENT)
            if before != after and before:
                self._store.retire(path, keep=after)
            if is_folder(before) and not is_folder(after):
                vanished = self._forget(path)
                changes += vanished if after not in (_IGNORED, UNKNOWN) else []
            if {before, after} & {_IGNORED, UNKNOWN}:
                if old.stamps.get(name) != new.stamps.get(name):
                    changes.append(Change(path, UNKNOWN if before else ABSENT, UNKNOWN if after else ABSENT))
            elif before != after:
                changes.append(Change(path, before, after))
        new.packed_versions = msgpack.encode(versions)
        self._listings[folder] = msgpack.encode(new)
        self._store.set_listing(folder, self._listings[folder])
        return changes

    def _forget(self, folder: bytes) -> list[Change]:
        """Drop the listings of a folder and its subfolders; return the loss of all that they held."""
        changes = []
        for name, before in self._listing(folder).versions().items():
            path = os.path.join(folder, name)
            self._store.retire(path)
            changes += self._forget(path) if is_folder(before) else []
            changes.append(Change(path, UNKNOWN if before == _IGNORED else before, ABSENT))
        self._listings.pop(folder, None)
        self._rules.pop(folder, None)
        self._store.set_listing(folder, None)
        return changes

    def _listing(self, folder: bytes) -> Listing:
        return _LISTING.decode(self._listings[folder]) if folder in self._listings else Listing()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise PithError("pith was closing")


def _with_parents(dirty: set[bytes]) -> dict[bytes, bool]:
    """True for each folder that changed, False for one that only leads to such a folder."""
    marks = {b"": False}
    for folder in dirty:
        marks[folder] = True
        while (folder := os.path.dirname(folder)) not in marks:
            marks[folder] = False
    return marks


def _may_change_unseen(status: os.stat_result) -> bool:
    """Whether a second write could still fall within the same tick of the file system's clock."""
    tick = 0.02 if status.st_ctime_ns % 10_000_000 else 2
    return time.time() - status.st_ctime < tick
