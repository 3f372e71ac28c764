"""One project's private database: copies of its files, and its folders as they were last seen.

Several processes may share it. It is disposable: a copy that is gone is reported, never guessed.
"""

import contextlib
import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator

from isal import isal_zlib  # zlib's format, four times as fast

from pith.api.workspace import make_private_folder
from pith.bundled.undo.versions import ABSENT, Version, digest, digest_of

FORMAT = 2
KEEP_SECONDS = 30 * 86400
MAX_HISTORY_BYTES = 256 << 20  # copies that the project no longer holds
MAX_PROJECT_BYTES = 1536 << 20
MAX_TOTAL_BYTES = 3 << 30
_BATCH_BYTES = 1 << 20

Copy = tuple[bytes, Version, bytes]  # path, version, content

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -256;
PRAGMA journal_size_limit = 4194304;
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, listing BLOB);
CREATE TABLE IF NOT EXISTS copies (
    path BLOB, digest TEXT, retired REAL, content BLOB, PRIMARY KEY (path, digest));
CREATE INDEX IF NOT EXISTS history ON copies (retired) WHERE retired IS NOT NULL;
"""


class Store:
    """A copy is `retired` from the time its path holds something else. Only retired copies are pruned."""

    def __init__(self, directory: str, project: bytes) -> None:
        make_private_folder(directory)
        self.path = os.path.join(directory, f"{hashlib.sha256(project).hexdigest()[:24]}.v{FORMAT}.db")
        self._added = 0
        try:
            self._db = self._connect()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            delete(self.path)
            self._db = self._connect()
        self._inode = os.stat(self.path).st_ino
        self.prune()

    @property
    def is_gone(self) -> bool:
        try:
            return os.stat(self.path).st_ino != self._inode
        except OSError:
            return True

    def _connect(self) -> sqlite3.Connection:
        # SQLite gives its side files the mode of the main one. Closing a second descriptor
        # of a database would drop this process's locks on it, so only a new file is opened.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        os.utime(self.path)
        db = sqlite3.connect(self.path, timeout=30, isolation_level="IMMEDIATE", check_same_thread=False)
        for attempts_left in reversed(range(50)):
            try:
                db.executescript(_SCHEMA)
                break
            except sqlite3.OperationalError as error:
                # Switching to WAL does not wait for another process that is doing the same.
                if error.sqlite_errorname != "SQLITE_BUSY" or not attempts_left:
                    raise
                time.sleep(0.02)
        return db

    def transaction(self) -> sqlite3.Connection:
        return self._db

    def prune_if_grown(self) -> None:
        if self._added > MAX_HISTORY_BYTES // 8:
            self.prune()

    def listings(self) -> Iterator[tuple[bytes, bytes]]:
        return self._db.execute("SELECT path, listing FROM folders")

    def has_listings(self) -> bool:
        return self._db.execute("SELECT 1 FROM folders").fetchone() is not None

    def set_listing(self, folder: bytes, listing: bytes | None) -> None:
        if listing is None:
            self._db.execute("DELETE FROM folders WHERE path = ?", (folder,))
        else:
            self._db.execute("REPLACE INTO folders VALUES (?, ?)", (folder, listing))

    def has_loan(self) -> bool:
        """Whether an earlier pith wrote this store, which took no copy of some files that git held."""
        return bool(self._db.execute("PRAGMA table_info(loan)").fetchall())

    def end_loan(self) -> None:
        self._db.execute("DROP TABLE IF EXISTS loan")

    def keep(self, copies: Iterable[Copy], *, current: bool) -> None:
        """Store paths' contents. A `current` one stays until `retire` is called for its path."""
        statement = """INSERT INTO copies VALUES (?, ?, ?, ?) ON CONFLICT (path, digest)
            DO UPDATE SET retired = excluded.retired WHERE retired IS NOT NULL"""
        retired = None if current else time.time()
        # Others wait while a transaction is open, so the reading and packing are done between short ones.
        for batch in _packed_batches(copies):
            with self.transaction():
                self._db.executemany(statement, ((path, name, retired, data) for path, name, data in batch))
                self._added += sum(len(data) for _, _, data in batch)

    def renew(self, path: bytes, held: Version) -> bool:
        """Put off the pruning of a copy, if there is one, which spares packing it again."""
        statement = "UPDATE copies SET retired = max(retired, ?) WHERE path = ? AND digest = ?"
        with self.transaction():  # `max` leaves a current copy's NULL as it is
            return self._db.execute(statement, (time.time(), path, digest_of(held))).rowcount > 0

    def retire(self, path: bytes, now: float, *, keep: Version = ABSENT) -> None:
        self._db.execute(
            "UPDATE copies SET retired = ? WHERE path = ? AND digest != ? AND retired IS NULL",
            (now, path, digest_of(keep)),
        )

    def content(self, path: bytes, held: Version) -> bytes | None:
        query = "SELECT content FROM copies WHERE path = ? AND digest = ?"
        for (packed,) in self._db.execute(query, (path, digest_of(held))).fetchall():
            with contextlib.suppress(zlib.error):
                content = zlib.decompress(packed)
                if digest(content) == digest_of(held):
                    return content
        return None

    def room(self) -> int:
        """How many more bytes may be stored: within the cap, and never over half of the free disk."""
        disk = os.statvfs(self.path)
        return min(MAX_PROJECT_BYTES - os.path.getsize(self.path), disk.f_bavail * disk.f_frsize // 2)

    def prune(self) -> None:
        """Drop this project's oldest history, and the databases of projects that were left long ago."""
        self._added = 0
        # Only what came later counts against a copy, so all that one command destroyed can come back.
        with self.transaction():
            self._db.execute(
                """DELETE FROM copies WHERE rowid IN (SELECT id FROM (
                    SELECT rowid AS id, retired, sum(length(content)) OVER (
                        ORDER BY retired DESC GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS later
                    FROM copies WHERE retired IS NOT NULL) WHERE retired < ? OR later > ?)""",
                (time.time() - KEEP_SECONDS, MAX_HISTORY_BYTES),
            )
        self._db.executescript("PRAGMA incremental_vacuum")
        total = 0
        with contextlib.suppress(FileNotFoundError), os.scandir(os.path.dirname(self.path)) as entries:
            files = [
                (entry.stat(), entry.path) for entry in entries if not entry.name.endswith(("-wal", "-shm"))
            ]
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                total += status.st_size
                expired = status.st_mtime < time.time() - KEEP_SECONDS
                in_use = os.path.exists(path + "-wal") or not status.st_size
                if path != self.path and (expired or (total > MAX_TOTAL_BYTES and not in_use)):
                    delete(path)

    def close(self) -> None:
        self._db.close()


def _packed_batches(copies: Iterable[Copy]) -> Iterator[list[tuple[bytes, str, bytes]]]:
    batch, size = [], 0
    for path, held, content in copies:
        batch.append((path, digest_of(held), isal_zlib.compress(content, 1)))
        size += len(content) + 1000
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def delete(database: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(database + suffix)
