"""Installing Python requirements into a folder of their own, with pip or uv."""

import os
import sys
from collections.abc import Sequence
from glob import glob
from importlib.util import find_spec

from pith.config.programs import run_installer, staged, which
from pith.types.errors import PithError


def install_requirements(requirements: Sequence[str], folder: str) -> None:
    """Make `folder` hold exactly these and what they need, ready for `sys.path`. Blocks; all or nothing."""
    with staged(folder) as draft:
        install_into(requirements, draft)


def install_into(requirements: Sequence[str], folder: str) -> None:
    for requirement in requirements:
        if requirement.lstrip().startswith("-"):
            raise PithError(f"{requirement} is an option, not a requirement")
    os.makedirs(folder, exist_ok=True)
    if requirements:
        options = ["--quiet", "--target", folder]
        # Away from the project, whose modules Python would import and whose uv.toml uv would obey.
        run_installer([*_installer(), *options, *requirements], os.sep, {"PYTHONPATH": ""})


def _installer() -> list[str]:
    """pipx and `uv tool` make environments without pip, so look further when there is none here."""
    install = ["install", "--disable-pip-version-check", "--no-input", "--no-user"]
    if find_spec("pip"):
        return [sys.executable, "-I", "-m", "pip", *install]
    if uv := which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    for wheel in glob(os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled", "pip-*.whl")):
        return [sys.executable, "-I", os.path.join(wheel, "pip"), *install]
    if pip := which("pip3") or which("pip"):
        return [pip, "--python", sys.executable, *install]
    raise PithError("Installing Python packages needs uv or pip on PATH")
