"""The paths and variables that the sandbox guards."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .terraform.d .vault-token .password-store
    .netrc .git-credentials .npmrc .pypirc .pgpass .cargo/credentials .cargo/credentials.toml
    .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings Library/Keychains
    .bash_history .zsh_history .pi/agent .claude .claude.json .codex .gemini .local/share/opencode
"""
_CREDENTIALS_IN_CONFIG = "gcloud gh hub glab-cli doctl op rclone github-copilot git/credentials"
_CREDENTIAL_VARIABLES = """
    AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS
    CLOUDSDK_CONFIG AZURE_CONFIG_DIR KUBECONFIG DOCKER_CONFIG GNUPGHOME SSH_AUTH_SOCK
"""
_SERVICES = "user dbus secrets credentials docker.sock containerd podman"
_SECRET_NAME = r"(?i)(^|_)(API_?KEY|ACCESS_KEY|PRIVATE_KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)"
_GIT_CONTROL = r"(?i)/\.git(/(modules/.+/|worktrees/[^/]+/)?(hooks(/.*)?|config(\.worktree)?|commondir))?$"
_PATH_IN_GIT_CONFIG = r'(?im)^\s*(hookspath|path)\s*=\s*"?([^"\r\n]*[^"\s])'
# What the model is sent to in the agent folder. The rest holds keys, sessions and copies of other projects.
SHARED_IN_AGENT_DIR = "AGENTS.md CLAUDE.md bin extensions git npm prompts skills themes pith/logs pith/pypi"
OTHER_AGENTS_SKILLS = ("~/.claude/skills", "~/.codex/skills")
_MAX_FOLDERS_SEARCHED = 3000


def hidden_paths(env: Mapping[str, str]) -> Iterator[str]:
    home = os.path.expanduser("~")
    yield from (os.path.join(home, name) for name in _CREDENTIALS.split())
    for config in filter(None, (os.path.join(home, ".config"), env.get("XDG_CONFIG_HOME"))):
        yield from (os.path.join(config, name) for name in _CREDENTIALS_IN_CONFIG.split())
    for name in _CREDENTIAL_VARIABLES.split():
        yield from (path for path in env.get(name, "").split(os.pathsep) if os.path.isabs(path))
    yield from (os.path.join("/run", name) for name in _SERVICES.split())


def is_secret_name(name: str) -> bool:
    return name in _CREDENTIAL_VARIABLES.split() or bool(re.search(_SECRET_NAME, name))


def is_guarded_name(path: str) -> bool:
    """Whether a path is git's hooks or configuration in some repository, even one that is yet to be made."""
    return bool(re.search(_GIT_CONTROL, path))


def repositories(root: str) -> list[str]:
    """The folders in or near the top of `root` that hold a `.git`."""
    found, folders = [], [root]
    for folder in islice(folders, _MAX_FOLDERS_SEARCHED):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name == ".git":
                    found.append(folder)
                elif entry.is_dir(follow_symlinks=False) and not re.match(r"\.|node_modules$", entry.name):
                    folders.append(entry.path)
    return found


def git_controls(top: str) -> Iterator[str]:
    """What makes git run code in a repository, whether it exists or not. Folders end in a slash."""
    git = os.path.join(top, ".git")
    if os.path.islink(git):
        yield git
    elif os.path.isfile(git):
        yield git
        git = os.path.join(top, _text(git).removeprefix("gitdir:").strip())
    if os.path.isdir(git):
        yield from _git_folder_controls(git, top)


def _git_folder_controls(git: str, top: str) -> Iterator[str]:
    yield from (os.path.join(git, name) for name in ("hooks/", "config", "config.worktree", "commondir"))
    for key, value in re.findall(_PATH_IN_GIT_CONFIG, _text(f"{git}/config")):
        value = os.path.expanduser(value)
        yield os.path.join(git, value) if key.lower() == "path" else os.path.join(top, value, "")
    for name in glob.glob("worktrees/*/", root_dir=git):
        yield from (os.path.join(git, name, file) for file in ("config.worktree", "commondir"))
    for folder, subfolders, files in os.walk(os.path.join(git, "modules")):
        if "HEAD" in files:
            subfolders.clear()
            yield from _git_folder_controls(folder, top)


def _text(path: str) -> str:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return os.fsdecode(file.read(1 << 20) or b"")
    return ""
