"""Fetching packages from npm, git and PyPI. Each step either completes or leaves things as they were."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress

from pith.config.packages import Manifest, Package
from pith.config.programs import run_installer, staged, which
from pith.config.requirements import install_into
from pith.types.errors import PithError
from pith.types.json import encode

# Pi supplies its own libraries to extensions, so their peer dependencies must stay out.
_NO_PEERS = {"pnpm": "--config.auto-install-peers=false", "bun": "--omit=peer", "npm": "--legacy-peer-deps"}
_FOLDERS = {"npm": "npm", "git": "git", "pypi": "pith/pypi"}


def fetch(
    package: Package, npm_command: Sequence[str] = (), record: Callable[[], None] | None = None
) -> None:
    """Download a package or bring it up to date, as far as its pin allows. Blocks.

    `record` is called before the new files take the place of the old, which stay if it fails.
    """
    source, npm_root = package.source, os.path.realpath(os.path.join(package.base, "npm"))
    if source.kind == "npm" and not record and os.path.isfile(os.path.join(npm_root, "package.json")):
        _add_from_npm(package, npm_command, npm_root)  # No copy is needed: npm undoes its own failures.
        return
    with staged(npm_root if source.kind == "npm" else package.folder) as draft:
        if source.kind == "npm":
            _copy_npm_root(npm_root, draft)
            _add_from_npm(package, npm_command, draft)
        elif source.kind == "git":
            _from_git(package, npm_command, draft)
        else:
            _from_pypi(package, draft)
        if record:
            record()
    # A project's `.pi` is often committed, and what was downloaded should not be.
    _create(os.path.join(package.base, _FOLDERS[source.kind], ".gitignore"), b"*\n!.gitignore\n")


def discard(package: Package, npm_command: Sequence[str] = ()) -> None:
    """Delete what `fetch` downloaded. A local package is the user's own, and stays."""
    if package.source.kind == "local" or not package.installed:
        return
    if package.source.kind == "npm":
        _npm(npm_command, os.path.join(package.base, "npm"), "remove", package.source.name)
        return
    if package.source.kind == "git":
        _refuse_if_edited(package.folder)
    if os.path.islink(package.folder):
        os.remove(package.folder)
    else:
        shutil.rmtree(package.folder)
    with suppress(OSError):
        os.removedirs(os.path.dirname(package.folder))


def _create(path: str, content: bytes) -> None:
    with suppress(FileExistsError), open(path, "xb") as file:
        file.write(content)


def _npm(command: Sequence[str], folder: str, *arguments: str) -> None:
    command = command or ["npm"]
    client = next((name for name in _NO_PEERS if name in map(os.path.basename, command)), "npm")
    options = [_NO_PEERS[client], "--ignore-scripts"]
    if client == "npm":
        options += ["--prefix", folder, "--no-audit", "--no-fund", "--no-update-notifier"]
    # The variable also reaches the npm that npm starts for a git dependency.
    run_installer([*command, *arguments, *options], folder, {"npm_config_ignore_scripts": "true"})


def _copy_npm_root(root: str, draft: str) -> None:
    if os.path.isdir(root):
        shutil.copytree(root, draft, symlinks=True)
    os.makedirs(draft, exist_ok=True)
    _create(os.path.join(draft, "package.json"), b'{"name": "pi-extensions", "private": true}\n')


def _add_from_npm(package: Package, command: Sequence[str], root: str) -> None:
    source = package.source
    _npm(command, root, "add", source.spec if source.pin else f"{source.name}@latest")


def _refuse_if_edited(checkout: str) -> None:
    if not os.path.exists(os.path.join(checkout, ".git")):
        return
    generated = (":!package-lock.json", ":!*node_modules/*", ":!*.pyc")
    edits = run_installer(["git", "status", "--porcelain", "--", *generated], checkout)
    if edits or run_installer(
        ["git", "log", "-1", "--oneline", "HEAD", "--not", "--remotes", "--tags"], checkout
    ):
        raise PithError(f"{checkout} has changes of your own. Move them elsewhere, or delete the folder.")


def _from_git(package: Package, npm_command: Sequence[str], draft: str) -> None:
    _refuse_if_edited(package.folder)
    run_installer(["git", "clone", "--quiet", "--", package.source.spec, draft], os.path.dirname(draft))
    if package.source.pin:
        run_installer(["git", "checkout", "--quiet", package.source.pin, "--"], draft)
    # Only scripts and Pi need these, so a machine without npm can do without them.
    if Manifest.read(draft).dependencies and (npm_command or which("npm")):
        _npm(npm_command, draft, "install", "--production")


def _from_pypi(package: Package, draft: str) -> None:
    """A wheel gets a package.json that says what is in it, and from then on is a package like any other."""
    from importlib.metadata import distributions

    install_into([package.source.spec], draft)
    installed = next(iter(distributions(name=package.source.name, path=[draft])), None)
    if installed is None:
        raise PithError(f"{package.entry.source} is not for this Python or platform")
    files = [str(file) for file in installed.files or ()]
    declared = {"skills": [file for file in files if file.endswith("/SKILL.md")]}
    for kind in ("extensions", "prompts", "themes"):
        inside = (re.match(rf"[^/]+/{kind}(?=/)", file) for file in files)
        declared[kind] = sorted({match[0] for match in inside if match})
    if entry_points := installed.entry_points.select(group="pith.extensions"):
        declared["extensions"] = ["pith-extensions"]
        folder = os.path.join(draft, "pith-extensions")
        os.makedirs(folder, exist_ok=True)
        for entry in entry_points:
            name = re.sub(r"^_|[^\w-]", "-", entry.name) + ".py"
            code = f"from {entry.module} import {entry.attr or 'ext'} as ext\n"
            _create(os.path.join(folder, name), code.encode())
    with open(os.path.join(draft, "package.json"), "wb") as file:
        file.write(encode({"version": installed.version, "pi": {}, "pith": declared}))
