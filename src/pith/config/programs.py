"""Running installers so that a failure changes nothing and the project folder has no say."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from pith.types.errors import PithError, explain

TIMEOUT = 900


def run_installer(argv: Sequence[str], cwd: str, env: Mapping[str, str] | None = None) -> str:
    """A program's output. A failure carries the end of what it said."""
    name = "pip" if argv[0] == sys.executable else os.path.basename(argv[0])
    try:
        done = subprocess.run(
            argv,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
        )
    except FileNotFoundError:
        raise PithError(f"{argv[0]} is needed for this, and is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise PithError(f"{name} did not finish in {TIMEOUT // 60} minutes") from None
    if done.returncode:
        said = [line for line in (done.stderr or done.stdout).splitlines() if line.strip()][-8:]
        raise PithError("\n  ".join([f"{name} failed:", *said]))
    return done.stdout


@contextmanager
def staged(folder: str) -> Iterator[str]:
    """A path to build at, which replaces `folder` only if the block succeeds."""
    nearest = os.path.dirname(folder)
    while not os.path.isdir(nearest):
        nearest = os.path.dirname(nearest)
    try:
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=nearest) as scratch:
            draft = os.path.join(scratch, os.path.basename(folder))
            yield draft
            os.makedirs(os.path.dirname(folder), exist_ok=True)
            if os.path.lexists(folder):
                os.rename(folder, draft + ".old")
            os.rename(draft, folder)
    except OSError as error:
        raise PithError(explain(error)) from None


def which(name: str) -> str | None:
    """A program on PATH, leaving out relative entries, which would search the project."""
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))
