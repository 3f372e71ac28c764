"""mcp.log, where servers' log messages go."""

import os
from contextlib import suppress
from datetime import UTC, datetime

from pith.api import encode, printable

_MAX_BYTES = 5 * 1024 * 1024


def append_log(agent_dir: str, server: str, level: str, logger: str | None, data: object) -> None:
    path = os.path.join(agent_dir, "mcp.log")
    text = data if isinstance(data, str) else encode(data).decode()
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = printable(f"{time} [{server}] {level}{f' {logger}' if logger else ''}: {text}")
    with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.write(line.replace("\n", "\\n").encode() + b"\n")
        if file.tell() > _MAX_BYTES:
            os.replace(path, path + ".1")
