"""Project trust: what needs it, and the decisions saved in Pi's trust.json."""

import os

from pith.config.files import read_json
from pith.workspace.folders import ancestors

PROTECTED = (
    *("settings.json", "mcp.json", "SYSTEM.md", "APPEND_SYSTEM.md"),
    *("extensions", "skills", "prompts", "themes", "agents", "npm", "git", "pith"),
)


def user_skills_folder() -> str:
    return os.path.expanduser("~/.agents/skills")


def project_skills_folders(cwd: str) -> list[str]:
    """Each `.agents/skills` from here up to the repository's root, other than the user's own."""
    found = []
    for folder in ancestors(cwd):
        skills = os.path.join(folder, ".agents", "skills")
        if os.path.isdir(skills) and os.path.realpath(skills) != os.path.realpath(user_skills_folder()):
            found.append(skills)
        if os.path.lexists(os.path.join(folder, ".git")):
            break
    return found


def protected_resources(cwd: str, project_dir: str | None) -> list[str]:
    """What this project would load if it were trusted, relative to it."""
    paths = project_skills_folders(cwd)
    if project_dir and os.path.isdir(project_dir):
        paths[:0] = filter(os.path.lexists, (os.path.join(project_dir, name) for name in PROTECTED))
    return [os.path.relpath(path, cwd) for path in paths]


def saved_decision(trust_file: str, cwd: str) -> tuple[str, bool] | None:
    """The closest folder with a decision, and that decision."""
    if decisions := read_json(trust_file, dict[str, bool | None]):
        for folder in ancestors(os.path.realpath(cwd)):
            if (decision := decisions.get(folder)) is not None:
                return folder, decision
    return None
