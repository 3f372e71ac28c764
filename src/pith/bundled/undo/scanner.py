"""Brings the store up to date with the project, and says what changed."""

import os
import time
from collections import Counter
from collections.abc import Container, Iterator

from msgspec import msgpack

from pith.bundled.undo import git
from pith.bundled.undo.store import Copy, Store
from pith.bundled.undo.survey import IGNORED, MAX_SCANNED_BYTES, TO_COPY, Listing, Stop, Survey, unpack
from pith.bundled.undo.versions import ABSENT, UNKNOWN, Change, Version, digest, digest_of, inspect, is_folder


class Scanner:
    """After an error, start a new one."""

    def __init__(self, project: bytes, store: Store, excluded: Container[bytes], stop: Stop) -> None:
        self._project, self._store, self._stop = project, store, stop
        self._listings: dict[bytes, bytes] = {}  # packed: some 90 bytes a file
        for folder, listing in store.listings():
            self._stop.check()
            self._listings[folder] = listing
        if store.has_loan():
            store.keep(self._left_to_git(), current=True)
            store.end_loan()
        self._survey = Survey(project, self._listings, excluded, stop)
        self.watcher = self._survey.watcher
        self._now = 0.0  # what one scan retires has one time, and so is pruned together

    def scan(self, *, report: bool) -> list[Change]:
        """Catch up with the disk. Nothing is copied until it is known how much there is to copy."""
        first, self._now = not self._survey.rules, time.time()
        found = self._survey.look()
        max_bytes = self._largest_affordable_file(found.bytes_by_size)
        changes = [Change(folder, UNKNOWN, UNKNOWN) for folder in found.unseen if report]
        created = set()
        for folder in list(found.listings):
            # A folder that was ignored or unreadable until now is new to us, but its files are not new.
            comparable = report and (folder in self._listings or folder in created)
            new = unpack(found.listings.pop(folder))
            versions = new.versions()
            self._store.keep(self._read(folder, versions, max_bytes), current=True)
            with self._store.transaction():
                settled = self._settle(folder, new, versions)
            if comparable:
                changes += settled
                created |= {
                    path for path, before, _ in settled if before != UNKNOWN and not is_folder(before)
                }
        if first:  # Another process may have left listings of folders that are gone.
            with self._store.transaction():
                for folder in self._listings.keys() - self._survey.rules.keys():
                    self._forget(folder)
        return changes

    def _largest_affordable_file(self, bytes_by_size: Counter[int]) -> int:
        """Where not everything fits, the small files are kept: those are the source code."""
        room = min(self._survey.max_bytes, self._store.room())
        for bits, total in sorted(bytes_by_size.items()):
            room -= total
            if room < 0:
                return (1 << bits >> 1) - 1
        return MAX_SCANNED_BYTES

    def _read(self, folder: bytes, versions: dict[bytes, Version], max_bytes: int) -> Iterator[Copy]:
        """Fill in the versions of a folder's changed files, and give the contents to copy."""
        relative, absolute = os.path.join(folder, b""), os.path.join(self._project, folder, b"")
        for name in [name for name, held in versions.items() if held == TO_COPY]:
            self._stop.check()
            held, content = inspect(absolute + name, max_bytes)
            versions[name] = UNKNOWN if is_folder(held) else held
            if content is not None:
                yield relative + name, held, content

    def _settle(self, folder: bytes, new: Listing, versions: dict[bytes, Version]) -> list[Change]:
        """Make a folder's new listing the current one, and say how it differs."""
        old, prefix = unpack(self._listings.get(folder)), os.path.join(folder, b"")
        known, changes = old.versions(), []
        for name in {**known, **versions}:
            path, before, after = prefix + name, known.get(name, ABSENT), versions.get(name, ABSENT)
            if before != after and before:
                self._store.retire(path, self._now, keep=after)
            if is_folder(before) and not is_folder(after):
                vanished = self._forget(path)
                changes += vanished if after not in (IGNORED, UNKNOWN) else []
            if {before, after} & {IGNORED, UNKNOWN}:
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
        for name, before in unpack(self._listings.pop(folder, None)).versions().items():
            path = os.path.join(folder, name)
            self._store.retire(path, self._now)
            changes += self._forget(path) if is_folder(before) else []
            changes.append(Change(path, UNKNOWN if before == IGNORED else before, ABSENT))
        self._survey.rules.pop(folder, None)
        self._store.set_listing(folder, None)
        return changes

    def _left_to_git(self) -> Iterator[Copy]:
        """The files that a store with a loan lists but has no copy of."""
        for folder, listing in self._listings.items():
            self._stop.check()
            for name, held in unpack(listing).versions().items():
                path, wanted = os.path.join(folder, name), digest_of(held)
                if wanted and not self._store.renew(path, held):
                    _, content = inspect(os.path.join(self._project, path))
                    if content is None or digest(content) != wanted:
                        content = git.blob(self._project, wanted)
                    if digest(content) == wanted:
                        yield path, held, content
