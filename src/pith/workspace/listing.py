"""A project's files, without those that it ignores."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pith.types.errors import PithError
from pith.workspace.base import Workspace
from pith.workspace.folders import ancestors

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Rules = list[tuple[str, "GitIgnoreSpec"]]  # each with the folder that it rules, the nearest first

# A repository's own configuration may name a program to run as its monitor.
_GIT_FILES = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z"]


async def list_files(workspace: Workspace, folder: str = ".") -> list[str]:
    """Paths relative to `folder`, in any order. Hidden files count; `.git` and ignored files do not."""
    if await workspace.which("rg"):
        argv = [*await ripgrep(workspace, folder), "--files", "--null"]
        return _names((await workspace.run(argv, cwd=folder)).stdout)
    if await workspace.which("git") and (files := await _from_git(workspace, folder)):
        return files
    return [path async for path in _walk(workspace, folder, lambda path: not path.endswith("/"))]


async def find_paths(
    workspace: Workspace, folder: str, wanted: Callable[[str], object], in_name: str = "", in_path: str = ""
) -> AsyncGenerator[str, None]:
    """Like `list_files`, with links and folders (ending in `/`).

    Case aside, every wanted name contains `in_name`, and the folders above it `in_path`.
    """
    if await workspace.which("fd"):
        argv = ["fd", *await _ignore_flags(workspace, folder), "--print0", "--color=never"]
        # An exclusion slows fd by a tenth. It pays only where much of .git would be printed.
        argv += ["--exclude=.git"] * (len(in_name) < 2)
        argv += ["--ignore-case", *["--full-path"] * bool(in_path), "--", _containing(in_path, in_name)]
        argv.append(root := os.path.join(workspace.resolve(folder), ""))  # a relative one slows --full-path
        async with workspace.spawn(argv, cwd=folder, merge_stderr=False) as process:
            rest, answered = b"", False
            async for chunk in process:
                names, separator, rest = (rest + chunk).rpartition(b"\0")
                answered = True
                for path in (name.removeprefix(root) for name in _names(names + separator)):
                    if "/.git/" not in f"/{path}/" and wanted(path):
                        yield path
            if answered or await process.wait() == 0:  # else it is too old for these flags
                return
    async for path in _walk(workspace, folder, wanted):
        yield path


def _containing(*texts: str) -> str:
    """A regex for fd that finds these texts in this order, with any bytes between them."""
    escaped = (
        "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in text) for text in texts
    )
    return "(?s-u:.*)".join(filter(None, escaped))


async def ripgrep(workspace: Workspace, folder: str) -> list[str]:
    """The start of an `rg` command that is run in `folder`."""
    return ["rg", "--no-config", *await _ignore_flags(workspace, folder), "--glob=!.git"]


async def _ignore_flags(workspace: Workspace, folder: str) -> list[str]:
    """Inside a repository, --no-require-git would also obey the .gitignore of a repository around it."""
    return ["--hidden"] if await _repository(workspace, folder) else ["--hidden", "--no-require-git"]


async def _repository(workspace: Workspace, folder: str) -> str | None:
    with suppress(OSError, PithError):
        for above in ancestors(workspace.resolve(folder)):
            if await workspace.stat(os.path.join(above, ".git")):
                return above
    return None


def _names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


async def _from_git(workspace: Workspace, folder: str) -> list[str]:
    present, deleted = await asyncio.gather(
        workspace.run([*_GIT_FILES, "--cached", "--others", "--exclude-standard"], cwd=folder),
        workspace.run([*_GIT_FILES, "--deleted"], cwd=folder),
    )
    files = set(_names(present.stdout)) - set(_names(deleted.stdout))
    # Git names a nested repository, but not its files.
    nested = {name for name in files if name.endswith("/")} - {"./"}
    if ".gitmodules" in files:
        staged = _names((await workspace.run([*_GIT_FILES, "--stage"], cwd=folder)).stdout)
        nested |= files & {line.partition("\t")[2] for line in staged if line.startswith("160000")}
    for name in nested:
        files.update(os.path.join(name, file) for file in await list_files(workspace, f"{folder}/{name}"))
    return list(files - nested - {"./"})


async def _walk(
    workspace: Workspace, folder: str, wanted: Callable[[str], object]
) -> AsyncGenerator[str, None]:
    root = os.path.join(workspace.resolve(folder), "")
    above = os.path.join(await _repository(workspace, root) or root, "")
    rules = await _rules_in(workspace, above, ".git/info/exclude")
    for name in root[len(above) :].split("/")[:-1]:
        rules = await _rules_in(workspace, above) + rules
        above += name + "/"
    pending = [(root, rules)]
    while pending:
        await asyncio.sleep(0)
        parent, rules = pending.pop()
        try:
            names = await workspace.entries(parent)
        except (OSError, PithError):
            continue
        if ".gitignore" in names:
            rules = await _rules_in(workspace, parent) + rules
        for path in (parent + name for name in names if name not in (".git", ".git/")):
            if path.endswith("/") and os.path.islink(path[:-1]):
                path = path[:-1]
            is_wanted = wanted(path[len(root) :])
            if (is_wanted or path.endswith("/")) and not _ignored(path, rules):
                if is_wanted:
                    yield path[len(root) :]
                if path.endswith("/"):
                    pending.append((path, rules))


async def _rules_in(workspace: Workspace, folder: str, name: str = ".gitignore") -> Rules:
    from pathspec import GitIgnoreSpec

    try:
        lines = (await workspace.read(folder + name)).decode("utf-8-sig", "replace").splitlines()
    except (OSError, PithError):
        return []
    return [(folder, GitIgnoreSpec.from_lines(lines))]


def _ignored(path: str, rules: Rules) -> bool:
    verdicts = (spec.check_file(path[len(folder) :]).include for folder, spec in rules)
    return next((ignored for ignored in verdicts if ignored is not None), False)
