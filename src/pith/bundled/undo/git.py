"""What undo asks of git. It only reads the repository, and runs nothing that the repository configures."""

import subprocess

# Not the user's PATH, which may lead into the project.
_ENV = {
    "PATH": "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin",
    "GIT_ALLOW_PROTOCOL": "",
}


def ignored_but_tracked(top: bytes) -> list[bytes]:
    return _run(top, "ls-files -z --cached --ignored --exclude-standard").split(b"\0")


def blob(project: bytes, digest: str) -> bytes:
    return _run(project, f"cat-file blob {digest}")


def _run(folder: bytes, arguments: str) -> bytes:
    """Its output, which is empty without git or a repository."""
    command = ["git", "-c", "core.fsmonitor=false", "--no-replace-objects", *arguments.split()]
    try:
        return subprocess.run(
            command, cwd=folder, env=_ENV, input=b"", capture_output=True, timeout=10
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
