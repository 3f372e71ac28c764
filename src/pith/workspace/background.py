"""Logging a job that a command left running. A process of its own does it, so that the job outlives pith."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from pith.workspace.log import LOG_LIMIT, create_log
from pith.workspace.scrub import Scrubber


def log_in_background(pipe: IO[bytes], data_dir: str, secrets: Sequence[str]) -> str:
    """Have what still comes through `pipe` scrubbed and logged. Gives the log's path, at worst /dev/null."""
    import subprocess
    import threading

    try:
        log = create_log(data_dir)
    except OSError:
        log = open(os.devnull, "wb")  # noqa: SIM115
    with log:
        copier = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(pipe.fileno())],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=subprocess.DEVNULL,
            pass_fds=[pipe.fileno()],
            start_new_session=True,
        )
    assert copier.stdin
    with copier.stdin:
        copier.stdin.write(json.dumps(secrets).encode())
    threading.Thread(target=copier.wait, daemon=True).start()
    return log.name


def _copy(source: int) -> None:
    scrubber = Scrubber(json.load(sys.stdin))
    os.set_blocking(source, True)
    while chunk := os.read(source, 1 << 16):
        _append(scrubber.feed(chunk, eager=True))
    _append(scrubber.finish())


def _append(text: str) -> None:
    with suppress(OSError):  # a full disk must not break the job's pipe
        if os.lseek(1, 0, os.SEEK_CUR) > LOG_LIMIT:
            os.ftruncate(1, os.lseek(1, 0, os.SEEK_SET))
            text = "[The log was full and starts again here.]\n" + text
        os.write(1, text.encode())


if __name__ == "__main__":
    _copy(int(sys.argv[1]))
