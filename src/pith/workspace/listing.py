"""A project's files, without those that it ignores."""

import asyncio
import os
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from pith.workspace.base import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RG = ["rg", "--no-config", "--hidden", "--no-require-git", "--glob=!.git"]
# A repository's own configuration may name a program to run as its monitor.
_GIT_FILES = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z"]


async def list_files(workspace: Workspace, folder: str = ".") -> list[str]:
    """Paths relative to `folder`, in any order. Hidden files count; `.git` and ignored files do not."""
    return [path async for batch in file_batches(workspace, folder) for path in batch]


async def file_batches(workspace: Workspace, folder: str = ".") -> AsyncGenerator[list[str], None]:
    """`list_files` as the files are found. To stop early, use `contextlib.aclosing`."""
    if await workspace.which("rg"):
        async with workspace.spawn([*RG, "--files", "--null"], cwd=folder, merge_stderr=False) as process:
            rest = b""
            async for chunk in process:
                names, separator, rest = (rest + chunk).rpartition(b"\0")
                yield _names(names + separator)
    elif await workspace.which("git") and (files := await _from_git(workspace, folder)):
        yield files
    else:
        yield await _walk(workspace, workspace.resolve(folder), "", [])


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
    workspace: Workspace, root: str, prefix: str, rules: "list[tuple[str, GitIgnoreSpec]]"
) -> list[str]:
    """`rules` holds each .gitignore above `prefix` with its own prefix, the nearest first."""
    await asyncio.sleep(0)
    folder = os.path.join(root, prefix)
    try:
        names = await workspace.entries(folder)
        if ".gitignore" in names:
            from pathspec import GitIgnoreSpec

            lines = (await workspace.read(folder + ".gitignore")).decode("utf-8-sig", "replace").splitlines()
            rules = [(prefix, GitIgnoreSpec.from_lines(lines)), *rules]
    except OSError:
        return []
    files = []
    for path in (prefix + name for name in names if name != ".git/"):
        verdicts = (spec.check_file(path[len(base) :]).include for base, spec in rules)
        if next((ignored for ignored in verdicts if ignored is not None), False):
            continue
        if not path.endswith("/"):
            files.append(path)
        elif not os.path.islink(os.path.join(root, path[:-1])):
            files += await _walk(workspace, root, path, rules)
    return files
