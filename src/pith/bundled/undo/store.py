"""One project's private database: copies of its files, and its folders as they were last seen.

Several processes may share it. It is disposable: a copy that is gone is reported, never guessed.
"""

import contextlib
import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator

from pith.bundled.undo.versions import Version, digest_of, version

FORMAT = 1
KEEP_SECONDS = 30 * 86400
MAX_HISTORY_BYTES = 256 << 20  # copies that the project no longer holds
MAX_PROJECT_BYTES = 1536 << 20
MAX_TOTAL_BYTES = 3 << 30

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
        os.makedirs(os.path.dirname(directory), 0o700, exist_ok=True)
        os.makedirs(directory, 0o700, exist_ok=True)
        self.path = os.path.join(directory, f"{hashlib.sha256(project).hexdigest()[:24]}.v{FORMAT}.db")
        self._added = 0
        try:
            self._db = self._connect()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            delete(self.path)
            self._db = self._connect()
        self.prune()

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

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._db:
            yield
        if self._added > MAX_HISTORY_BYTES // 8:
            self.prune()

    def listings(self) -> dict[bytes, bytes]:
        return dict(self._db.execute("SELECT path, listing FROM folders"))

    def has_listings(self) -> bool:
        return self._db.execute("SELECT 1 FROM folders").fetchone() is not None

    def set_listing(self, folder: bytes, listing: bytes | None) -> None:
        if listing is None:
            self._db.execute("DELETE FROM folders WHERE path = ?", (folder,))
        else:
            self._db.execute("REPLACE INTO folders VALUES (?, ?)", (folder, listing))

    def keep(self, path: bytes, held: Version, content: bytes, *, current: bool) -> None:
        """Store a copy. A `current` one stays until `retire` is called for its path."""
        key, retired = (path, digest_of(held)), None if current else time.time()
        found = self._db.execute(
            "UPDATE copies SET retired = iif(retired IS NULL, NULL, ?) WHERE path = ? AND digest = ?",
            (retired, *key),
        )
        if not found.rowcount:
            packed = zlib.compress(content, 1)
            self._db.execute("INSERT INTO copies VALUES (?, ?, ?, ?)", (*key, retired, packed))
            self._added += len(packed)

    def retire(self, path: bytes, *, keep: Version = "") -> None:
        self._db.execute(
            "UPDATE copies SET retired = ? WHERE path = ? AND digest != ? AND retired IS NULL",
            (time.time(), path, digest_of(keep)),
        )

    def content(self, path: bytes, held: Version) -> bytes | None:
        query = "SELECT content FROM copies WHERE path = ? AND digest = ?"
        for (packed,) in self._db.execute(query, (path, digest_of(held))).fetchall():
            with contextlib.suppress(zlib.error):
                content = zlib.decompress(packed)
                if digest_of(version(0, content)) == digest_of(held):
                    return content
        return None

    def room(self) -> int:
        """How many more bytes may be stored: within the cap, and never over half of the free disk."""
        disk = os.statvfs(self.path)
        return min(MAX_PROJECT_BYTES - os.path.getsize(self.path), disk.f_bavail * disk.f_frsize // 2)

    def prune(self) -> None:
        """Drop this project's oldest history, and the databases of projects that were left long ago."""
        self._added = 0
        with self._db:
            self._db.execute(
                """DELETE FROM copies WHERE rowid IN (SELECT id FROM (
                    SELECT rowid AS id, retired, sum(length(content)) OVER (ORDER BY retired DESC) AS total
                    FROM copies WHERE retired IS NOT NULL) WHERE retired < ? OR total > ?)""",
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


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def delete(database: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(database + suffix)
