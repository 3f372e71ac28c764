"""Programs and files from outside the project. A test that lacks one skips, or fails in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("PITH_TEST_TOOLS") or _CACHE / "pith-test-tools")
PATH = os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"]])


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and nothing may skip in CI")
    pytest.skip(f"needs {what} (see .ci/install-tools)")


def program(name):
    return shutil.which(name, path=PATH) or missing(name)


def npm_package(group, name):
    folder = TOOLS / "npm" / group / "node_modules" / name
    return folder if folder.is_dir() else missing(name)


def shared(relative):
    path = ROOT.parent / "shared" / relative
    return path if path.exists() else missing(f"../shared/{relative}")
