"""/add-dir."""

import os

from pith.api import Agent, Extension, PithError

ext = Extension()


@ext.command
def add_dir(agent: Agent, folder: str) -> str:
    """Bring another folder into @ search and context files, and let the sandbox write there"""
    path = agent.workspace.resolve(folder)
    if not os.path.isdir(path):
        raise PithError(f"/add-dir: {path} is not a folder")
    if os.path.realpath(path) in map(os.path.realpath, [agent.config.cwd, *agent.extra_dirs]):
        return f"{path} is already included"
    agent.extra_dirs.append(path)
    return f"Added {path}"
