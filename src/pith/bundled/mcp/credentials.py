"""mcp-auth.json, in Pi's format and under Pi's locks, so that one sign-in serves both programs."""

import hashlib
import os

from pith.api.config import FileLock, read_json, update_json
from pith.bundled.mcp.config import Definition, Json


class Credentials:
    """The sign-in that belongs to one server's name and URL."""

    def __init__(self, agent_dir: str, definition: Definition) -> None:
        self._folder = agent_dir
        self._path = os.path.join(agent_dir, "mcp-auth.json")
        self._key = f"{definition.namespace}|{definition.entry.url}"

    def read(self) -> Json:
        return (read_json(self._path, dict[str, Json]) or {}).get(self._key, {})

    def write(self, record: Json | None) -> None:
        update_json(self._path, [self._key], record, private=True)

    def refresh_lock(self) -> FileLock:
        """A refresh token may be good for one use only, so one process at a time spends it."""
        digest = hashlib.sha256(self._key.encode()).hexdigest()[:16]
        return FileLock(os.path.join(self._folder, f"mcp-auth-refresh-{digest}"), private=True)
