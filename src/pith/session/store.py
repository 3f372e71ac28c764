"""Where sessions are kept, and finding them."""

import builtins
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pith.session.entries import Header, parse_header
from pith.session.opening import id_in_name
from pith.types.errors import PithError

if TYPE_CHECKING:
    from pith.session.listing import SessionInfo

_NAME_MAX = 255  # bytes in a file name
_HEADER_MAX = 1 << 20


class NoSuchSession(PithError): ...


class SessionStore:
    """Different projects can share a folder, so the directory that a session records is what counts."""

    def __init__(self, agent_dir: str, override_dir: str | None = None) -> None:
        self._root = os.path.join(agent_dir, "sessions")
        self._override = override_dir and os.path.abspath(os.path.expanduser(override_dir))

    def directory(self, cwd: str) -> str:
        if self._override:
            return self._override
        name = cwd.removeprefix("/").replace("/", "-").replace("\\", "-").replace(":", "-")
        encoded = os.fsencode(name)
        if len(encoded) > _NAME_MAX - 4:
            from zlib import crc32

            name = f"{encoded[-200:].decode(errors='ignore')}-{crc32(encoded):08x}"
        return os.path.join(self._root, f"--{name}--")

    def latest(self, cwd: str) -> str | None:
        return next((path for path, _ in self._sessions(cwd)), None)

    def with_id(self, id: str, cwd: str) -> str | None:
        return next((path for path, header in self._sessions(cwd) if header.id == id), None)

    @staticmethod
    def is_path(reference: str) -> bool:
        return "/" in reference or reference.endswith(".jsonl")

    @staticmethod
    def other_project(path: str, cwd: str) -> str | None:
        """The directory that a session records, unless that is `cwd`."""
        header = _header(path)
        return header.cwd if header and header.cwd and not _same_folder(header.cwd, cwd) else None

    def find(self, reference: str, cwd: str) -> str:
        """A path, or an id or the start of one. This project's sessions come before the others'."""
        if self.is_path(reference):
            return os.path.abspath(os.path.join(cwd, os.path.expanduser(reference)))
        for scope in (cwd, None):
            found = {path: h.id for path, h in self._sessions(scope) if h.id.startswith(reference)}
            exact = [path for path, id in found.items() if id == reference]
            if exact or len(found) == 1:
                return next(iter(exact or found))
            if found:
                some = ", ".join([*found.values()][:5])
                raise PithError(f"{len(found)} sessions have an id that starts with {reference!r}: {some}")
        raise NoSuchSession(f"No session has an id that starts with {reference!r}")

    def list(self, cwd: str | None, query: str | None = None) -> "builtins.list[SessionInfo]":
        """One project's sessions or all, newest first; with a query, those that have all its words."""
        return [info for info in self.each(cwd) if not query or info.matches(query)]

    def each(self, cwd: str | None) -> "Iterator[SessionInfo]":
        """Like `list`, reading each file when it is reached."""
        from pith.session.listing import SessionInfo

        return (SessionInfo(path, header, _modified(path)) for path, header in self._sessions(cwd))

    def _sessions(self, cwd: str | None) -> Iterator[tuple[str, Header]]:
        if cwd or self._override:
            folders = [self.directory(cwd or "")]
        else:
            folders = [entry.path for entry in _children(self._root)]
        files = (file for folder in folders for file in _children(folder))
        paths = [file.path for file in files if file.name.endswith(".jsonl") and file.is_file()]
        for path in sorted(paths, key=lambda path: (_modified(path), path), reverse=True):
            header = _header(path)
            if header and (not cwd or not header.cwd or _same_folder(header.cwd, cwd)):
                yield path, header


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0


def _header(path: str) -> Header | None:
    """If the header is damaged but entries follow it, one without a directory."""
    try:
        with open(path, "rb") as file:
            first = file.readline(_HEADER_MAX)
            if header := parse_header(first):
                return header
            return Header(id=id_in_name(path)) if b'"parentId"' in first + file.read(4096) else None
    except OSError:
        return None


def _same_folder(recorded: str, cwd: str) -> bool:
    # JSON cannot hold the undecodable bytes of a name, so those were recorded as U+FFFD.
    if recorded == cwd or recorded == os.fsencode(cwd).decode(errors="replace"):
        return True
    try:
        return os.path.samefile(recorded, cwd)
    except (OSError, ValueError):
        return False
