"""Planning and making the changes that put files back. Blocking."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from pith.api import PithError
from pith.api.workspace import replacing
from pith.bundled.undo.copies import Copies
from pith.bundled.undo.history import Step, runs, shown
from pith.bundled.undo.versions import ABSENT, UNKNOWN, Change, digest_of, inspect, is_folder, mode_of


class Plan(Struct):
    """Each change leads from what is on disk now. `conflicts` says, by path, why one needs a decision."""

    changes: list[Change] = []
    conflicts: dict[bytes, str] = {}
    uncovered: list[str] = []
    in_place: set[bytes] = set()


def make_plan(copies: Copies, steps: Iterable[Step]) -> Plan:
    plan = Plan()
    for joined in runs(steps):
        path, wanted = joined[0].path, joined[-1].after
        present, _ = inspect(os.path.join(copies.project, path))
        if present == wanted:
            continue
        if present == UNKNOWN:
            plan.uncovered.append(f"{shown(path)} (now too large or unreadable)")
        elif digest_of(wanted) and copies.content(path, wanted) is None:
            plan.uncovered.append(f"{shown(path)} (its copy is no longer stored)")
        else:
            plan.changes.append(Change(path, present, wanted))
            if present == joined[0].before and all(run.in_place for run in joined):
                plan.in_place.add(path)
            if is_folder(present) and wanted == ABSENT:
                continue  # Only an empty folder is ever removed.
            if present != joined[0].before:
                plan.conflicts[path] = "it has changed since" if present else "it has been deleted since"
            elif joined[1:]:
                plan.conflicts[path] = "someone else changed it in between"
            elif joined[0].doubt:
                plan.conflicts[path] = joined[0].doubt
    return plan


def carry_out(copies: Copies, plan: Plan, *, overwrite: bool) -> tuple[list[Change], list[str]]:
    """Returns the changes that were made, and the reasons why others were not."""
    chosen = [change for change in plan.changes if overwrite or change.path not in plan.conflicts]
    # Clear the way from the inside out, then build from the outside in.
    removals = sorted((change for change in chosen if change.after == ABSENT), reverse=True)
    folders = sorted(change for change in chosen if is_folder(change.after))
    reopened = [change for change in folders if is_folder(change.before)]
    rest = sorted(set(chosen).difference(removals, reopened))
    done, failures = [], []
    for change in [*reopened, *removals, *rest]:
        try:
            _apply(copies, change, plan)
            done.append(change)
        except OSError as error:
            reason = "the folder holds other files" if error.errno == errno.ENOTEMPTY else error.strerror
            failures.append(f"{shown(change.path)} ({reason})")
        except PithError as error:
            failures.append(f"{shown(change.path)} ({error})")
    for path, _, wanted in sorted(set(done).intersection(folders), reverse=True):
        with suppress(OSError):
            os.chmod(os.path.join(copies.project, path), stat.S_IMODE(mode_of(wanted)))
    return done, failures


def _apply(copies: Copies, change: Change, plan: Plan) -> None:
    path = os.path.normpath(os.path.join(copies.project, change.path))
    folder = os.path.dirname(path)
    if os.path.realpath(folder) != folder:
        if change.after == ABSENT:
            return
        raise PithError("a folder on the way to it is now a symbolic link")
    # The user's side of a conflict has never been copied, and /redo must be able to bring it back.
    present = copies.capture(change.path) if change.path in plan.conflicts else inspect(path)[0]
    if present == UNKNOWN:
        raise PithError("no copy could be kept of what is there now")
    if present not in (change.before, ABSENT):
        raise PithError("it changed just now")
    if is_folder(present) and not is_folder(change.after):
        os.rmdir(path)
    elif present and not is_folder(present) and not digest_of(change.after):
        os.unlink(path)
    if is_folder(change.after):
        os.makedirs(path, exist_ok=True)
        os.chmod(path, stat.S_IMODE(mode_of(change.after)) | 0o700)
    elif change.after:
        content = copies.content(change.path, change.after)
        if content is None:
            raise PithError("its copy is no longer stored")
        os.makedirs(folder, exist_ok=True)
        if present and change.path in plan.in_place and os.lstat(path).st_nlink > 1:
            with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                file.write(content)
                file.truncate()
        else:
            _put(path, content, mode_of(change.after))


def _put(path: bytes, content: bytes, mode: int) -> None:
    """Rename a finished copy into place: that never writes through a link, nor leaves half a file."""
    owner = os.lstat(path if os.path.lexists(path) else os.path.dirname(path))
    with replacing(os.fsdecode(path)) as draft:
        if stat.S_ISLNK(mode):
            os.unlink(draft.name)
            os.symlink(content, draft.name)
        else:
            draft.write(content)
            os.chmod(draft.fileno(), mode & 0o777)
        with suppress(OSError):
            os.chown(draft.name, owner.st_uid, owner.st_gid, follow_symlinks=False)
