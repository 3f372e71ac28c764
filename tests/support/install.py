"""Building and installing pith from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.outside import PATH, ROOT, TOOLS, missing

UV = str(Path(sys.executable).with_name("uv"))
# What an installer needs to reach its index. pith itself gets none of it.
INSTALLER_ENV = {
    "UV_CACHE_DIR": str(TOOLS / "uv-cache"),
    "UV_PYTHON_DOWNLOADS": "never",
    **{name: value for name, value in os.environ.items() if name.startswith(("SSL_CERT_", "UV_"))},
}


def installed_tool(relative):
    return TOOLS / relative if (TOOLS / relative).exists() else missing(relative)


def uv(*arguments, cwd):
    env = INSTALLER_ENV | {"PATH": PATH, "HOME": str(cwd)}
    done = subprocess.run([UV, *map(str, arguments)], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def repository(folder):
    """A git repository of the working tree as it is now, committed or not."""
    ignored = shutil.ignore_patterns(".*", "__pycache__", "dist")
    shutil.copytree(ROOT, folder, ignore=ignored)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        env = {"PATH": PATH, "HOME": str(folder)}
        subprocess.run(["git", *identity, *command], cwd=folder, env=env, check=True, capture_output=True)
    return folder
