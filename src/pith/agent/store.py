"""Where an agent's sessions are kept."""

import os
from collections.abc import Mapping
from typing import Any

from pith.config import Config
from pith.session import SessionStore


def session_store(config: Config, flags: Mapping[str, Any]) -> SessionStore:
    folder = (
        flags.get("session_dir")
        or os.environ.get("PI_CODING_AGENT_SESSION_DIR")
        or config.settings.session_dir
    )
    return SessionStore(config.agent_dir, folder and os.path.join(config.cwd, os.path.expanduser(folder)))
