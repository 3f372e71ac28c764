"""Telling a command's changes from others, where a comparison alone cannot."""

import os
import re
from contextlib import suppress

from pith.bundled.undo.versions import ABSENT, UNKNOWN, Change, digest_of, is_folder

_COARSEST_CLOCK_SECONDS = 2
_LOOKING = (
    r"\s*((cd|pwd|ls|cat|head|tail|nl|cut|tr|wc|diff|stat|du|which|echo|true|grep|rg|find"
    r"|git (status|log|show|diff|blame|ls-files))(\s.*)?"
    r"|sed -n '?[\d,]+p'?( +[\w./][\w./-]*)*\s*)?"
)
_WAYS_TO_WRITE = r"[>$`(){}\\]|\s['\"]*-['\"]*(-pre|-host|-out|-ext|delete|exec|ok|fp|fls)"


def only_looks(command: str) -> bool:
    """Whether a command plainly changes nothing, and so need not wait for a snapshot."""
    command = re.sub(r"2>(&1|/dev/null)(?![^\s;&|])", "", command)
    parts = re.split(r"[;&|\n]", command)
    return not re.search(_WAYS_TO_WRITE, command) and all(re.fullmatch(_LOOKING, part) for part in parts)


def made_since(project: bytes, changes: list[Change], since: float) -> list[Change]:
    recent = {change for change in changes if _status(project, change.path).st_ctime >= since}
    # Renaming a folder leaves the times of what is in it as they were.
    moved = {change.before for change in recent if change.after == ABSENT}
    return [
        c for c in changes if c in recent or (c.before == ABSENT and (c.after in moved or is_folder(c.after)))
    ]


def moved_in(project: bytes, changes: list[Change], since: float, command: str) -> list[bytes]:
    """Files that may be the only copy: older than the command, and not from a path that is covered."""
    lost_track = any((before, after) == (UNKNOWN, ABSENT) for _, before, after in changes)
    if not (lost_track or re.search(r"(\b|\\n)mv\b", command)):
        return []
    known = {"", *(digest_of(change.before) for change in changes)}
    arrived = (change.path for change in changes if digest_of(change.after) not in known)
    return [path for path in arrived if _status(project, path).st_mtime < since - _COARSEST_CLOCK_SECONDS]


def _status(project: bytes, path: bytes) -> os.stat_result:
    """For a path that is gone, that of the folder which held it."""
    path = os.path.join(project, path)
    while True:
        with suppress(OSError):
            return os.lstat(path)
        path = os.path.dirname(path)
