"""What undo asks of git. It only reads the repository, and runs nothing that the repository configures."""

import io
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Not the user's PATH, which may lead into the project.
_ENV = {
    "PATH": "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin",
    "GIT_ALLOW_PROTOCOL": "",
}
_BLOBS_AT_ONCE = 100


class Loan(NamedTuple):
    """Git is relied on for some contents, until its `folder` shows that it was made anew or cleaned up."""

    folder: bytes
    changed_ns: int

    @classmethod
    def take(cls, project: bytes) -> "Loan":
        folder = os.path.join(project, _run(project, "rev-parse --git-path objects/info").rstrip(b"\n"))
        return cls(folder, _changed_ns(folder))

    @property
    def holds(self) -> bool:
        return _changed_ns(self.folder) == self.changed_ns


def ignored_but_tracked(top: bytes) -> list[bytes]:
    return _run(top, "ls-files -z --cached --ignored --exclude-standard").split(b"\0")


def staged_digests(project: bytes) -> set[str]:
    return set(re.findall(r"(?m)^\d+ (\w+)", _run(project, "ls-files --stage").decode("latin-1")))


def blobs(project: bytes, digests: Sequence[str]) -> Iterator[bytes | None]:
    """The content for each digest in turn, or None where git does not have it."""
    for start in range(0, len(digests), _BLOBS_AT_ONCE):
        batch = digests[start : start + _BLOBS_AT_ONCE]
        output = io.BytesIO(_run(project, "cat-file --batch", "\n".join(batch)))
        for _ in batch:
            found = re.fullmatch(rb"\w+ blob (\d+)\n", output.readline())
            yield output.read(int(found[1]) + 1)[:-1] if found else None


def _run(folder: bytes, arguments: str, given: str = "") -> bytes:
    """Its output, which is empty without git or a repository."""
    command = ["git", "-c", "core.fsmonitor=false", "--no-replace-objects", *arguments.split()]
    try:
        return subprocess.run(
            command, cwd=folder, env=_ENV, input=given.encode(), capture_output=True, timeout=10
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""


def _changed_ns(folder: bytes) -> int:
    try:
        return os.stat(folder).st_ctime_ns
    except OSError:
        return 0
