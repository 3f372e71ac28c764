"""Finds the folders of a project that differ from their last listing, by file status alone."""

import os
import stat
import threading
import time
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from itertools import islice
from operator import attrgetter

from msgspec import Struct, field, msgpack

from pith.api import PithError
from pith.api.watch import Watcher
from pith.bundled.undo.ignore import REPOSITORIES, Rules
from pith.bundled.undo.versions import UNKNOWN, Version, version

MAX_SCANNED_BYTES = 10 << 20  # of one file
# Files, and bytes copied in one look. A large folder outside git is seldom a project.
LIMITS_IN_GIT = 1_000_000, 1 << 30
LIMITS_ELSEWHERE = 100_000, 256 << 20

IGNORED: Version = "!"
TO_COPY: Version = "+"
_identity = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino", "st_mode")


class TooLarge(PithError):
    """The project is over the limit; looking again would not help."""


class Stop(threading.Event):
    """Set when pith closes, so that it need not wait for a scan."""

    def check(self) -> None:
        if self.is_set():
            raise PithError("pith was closing")


class Listing(Struct, array_like=True):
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


def unpack(listing: bytes | None) -> Listing:
    return _LISTING.decode(listing) if listing else Listing()


class Findings(Struct):
    listings: dict[bytes, bytes] = {}  # the new ones, parents first, with their changed files `TO_COPY`
    bytes_by_size: Counter[int] = field(default_factory=Counter)  # of those files, by the size's bit length
    unseen: list[bytes] = []  # ignored folders that changed, and unreadable ones
    files: int = 0


class Survey:
    """Folders are named by their path in the project, b"" for the top."""

    def __init__(
        self, project: bytes, listings: dict[bytes, bytes], excluded: Container[bytes], stop: Stop
    ) -> None:
        self._project, self._listings, self._excluded, self._stop = project, listings, excluded, stop
        self.watcher = Watcher()
        self.rules: dict[bytes, Rules] = {}  # for each folder that has been listed
        self._above = Rules.above(project)
        in_git = self._above.repository or os.path.lexists(os.path.join(project, b".git"))
        self._max_files, self.max_bytes = LIMITS_IN_GIT if in_git else LIMITS_ELSEWHERE

    def look(self) -> Findings:
        dirty = self.watcher.changed()
        found = Findings(unseen=[label for label in dirty or () if label.endswith(b"/")])
        self._visit(
            b"", self._above, _with_parents(dirty) if self.rules and dirty is not None else None, found
        )
        return found

    def _visit(
        self, folder: bytes, inherited: Rules, dirty: dict[bytes, bool] | None, found: Findings
    ) -> None:
        """List a folder and its subfolders: all of them, or only those that `dirty` marks."""
        old = new = unpack(self._listings.get(folder))
        if dirty is None or dirty[folder] or folder not in self.rules:
            try:
                new = self._list(folder, inherited, old, found)
            except PermissionError:
                found.unseen.append(folder + b"/")
                return
        for name in new.folders:
            child = os.path.join(folder, name)
            if dirty is None or new.rules != old.rules or new.stamps[name] != old.stamps.get(name):
                self._visit(child, self.rules[folder], None, found)
            elif child in dirty:
                self._visit(child, self.rules[folder], dirty, found)

    def _list(self, folder: bytes, inherited: Rules, old: Listing, found: Findings) -> Listing:
        self._stop.check()
        path = os.path.join(self._project, folder) if folder else self._project
        self.watcher.add(path, folder)  # before listing, so that no change falls in between
        statuses = _statuses(path, self._max_files + 1)
        found.files += len(statuses)
        if found.files > self._max_files:
            raise TooLarge(f"the project has more than {self._max_files:,} files that are not ignored")
        rules = inherited.inside(path, has_git=b".git" in statuses, has_rules=b".gitignore" in statuses)
        self.rules[folder] = rules
        stamps = {
            name: hash((status.st_ino, status.st_mode) if stat.S_ISDIR(status.st_mode) else _identity(status))
            for name, status in statuses.items()
        }
        new = old
        if stamps != old.stamps or rules.stamp != old.rules or folder not in self._listings:
            new = Listing(rules.stamp, stamps)
            self._classify(os.path.join(path, b""), statuses, rules, old, new, found)
            found.listings[folder] = msgpack.encode(new)
        for name in new.ignored_folders:
            self.watcher.add(os.path.join(path, name), os.path.join(folder, name, b""))
        return new

    def _classify(
        self,
        prefix: bytes,
        statuses: dict[bytes, os.stat_result],
        rules: Rules,
        old: Listing,
        new: Listing,
        found: Findings,
    ) -> None:
        known, versions = old.versions(), {}
        for name, status in statuses.items():
            child, mode = prefix + name, status.st_mode
            unchanged = name in known and new.stamps[name] == old.stamps[name]
            if unchanged and new.rules == old.rules:
                ignored = known[name] == IGNORED
            else:
                ignored = rules.ignores(child, stat.S_ISDIR(mode))
            if ignored or child in self._excluded:
                versions[name] = IGNORED
                if stat.S_ISDIR(mode) and name not in REPOSITORIES and child not in self._excluded:
                    new.ignored_folders.append(name)
            elif stat.S_ISDIR(mode):
                versions[name] = version(mode)
                new.folders.append(name)
            elif unchanged and known[name] != IGNORED:
                versions[name] = known[name]
            elif status.st_size > MAX_SCANNED_BYTES or not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                versions[name] = UNKNOWN
            else:
                versions[name] = TO_COPY
                found.bytes_by_size[status.st_size.bit_length()] += status.st_size
                if _may_change_unseen(status):
                    new.stamps[name] = 0
        new.packed_versions = msgpack.encode(versions)


def _statuses(path: bytes, most: int) -> dict[bytes, os.stat_result]:
    statuses = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as entries:
        for entry in islice(entries, most):
            try:  # noqa: SIM105 (a context manager for each file costs a fifth of the scan)
                statuses[entry.name] = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                pass
    return statuses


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
