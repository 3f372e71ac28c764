"""Roles: Markdown files in `agents/` that name a model, tools and instructions."""

import os
from glob import glob

from msgspec import Struct

from pith.api import Agent, PithError
from pith.api.config import read_document


class Role(Struct, frozen=True):
    name: str = ""
    description: str = ""
    model: str | None = None
    tools: list[str] | None = None
    instructions: str = ""


def find_roles(agent: Agent) -> dict[str, Role]:
    """The user's, then a trusted project's, which win."""
    roles = {}
    for layer in agent.config.layers:
        folder = os.path.join(layer.folder, "agents")
        for name in sorted(glob("*.md", root_dir=folder)):
            try:
                role = _read(os.path.join(folder, name))
                roles[role.name] = role
            except PithError as error:
                agent.config.warn(f"Role not loaded: {error}")
    return roles


def _read(path: str) -> Role:
    document = read_document(path)
    return Role(
        document.text("name") or os.path.basename(path).removesuffix(".md"),
        " ".join(document.text("description").split()),
        document.text("model") or None,
        document.names("tools") if "tools" in document.fields else None,
        document.body,
    )
