"""The system prompt."""

import os

from pith.api import Agent, Extension
from pith.api.config import read_text

ext = Extension()

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_ROLE = (
    "You are pith, a coding agent in the user's terminal. Use your tools to finish the task: "
    "look before you change things, keep changes small, and check that they work. "
    "Answer briefly, and name files by their paths."
)


def _docs_folder() -> str:
    """Inside the package when installed from a wheel, and beside `src` in a checkout."""
    packaged = os.path.join(_PACKAGE, "docs")
    return packaged if os.path.isdir(packaged) else os.path.normpath(f"{_PACKAGE}/../../docs")


def _text_or_file(agent: Agent, given: str) -> str:
    path = os.path.join(agent.config.cwd, os.path.expanduser(given))
    return read_text(path) if os.path.isfile(path) else given


def _configured(agent: Agent, name: str) -> list[str]:
    path = agent.config.file(name)
    return [read_text(path)] if path else []


@ext.section("preamble")
def sections(agent: Agent) -> dict[str, str]:
    given = agent.flags.get("system_prompt")
    custom = _configured(agent, "SYSTEM.md") if given is None else [_text_or_file(agent, given)]
    added = [_text_or_file(agent, text) for text in agent.flags.get("append_system_prompt") or ()]
    docs = f"To answer about pith or to extend it, first read its docs: start at {_docs_folder()}/index.md"
    return {
        "preamble": custom[0].strip() if custom else _ROLE,
        "docs": "" if custom else docs,
        "addendum": "\n\n".join(text.strip() for text in added or _configured(agent, "APPEND_SYSTEM.md")),
        "cwd": f"Working directory: {agent.workspace.cwd}",
    }
