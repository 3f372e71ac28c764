"""What undo does where copying everything would take long."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from pith.bundled.undo import scanner
from pith.testing import call


def bash(command):
    return call("bash", command=command)


def contents(home):
    return {path.name: path.read_bytes() for path in home.project.iterdir() if path.is_file()}


def copied(agent):
    (database,) = Path(agent.config.data_dir, "undo").glob("*.db")
    with closing(sqlite3.connect(database)) as db:
        return {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM copies")}


@pytest.fixture
async def agent(home, git, monkeypatch):
    """In a checkout that counts as large, where git holds some files' bytes and not others'."""
    monkeypatch.setattr(scanner, "BORROW_ABOVE", (0, 0))
    git("init", "-q")
    git("config", "filter.upper.clean", "tr a-z A-Z")
    home.write(".gitattributes", "crlf text\nfiltered filter=upper\n")
    for name in ("clean", "crlf", "filtered", "modified"):
        home.write(name, f"{name}\r\n".encode())
    git("add", ".")
    git("commit", "-qm", "first")
    home.write("modified", "mine")
    home.write("untracked", "mine too")
    async with home.model.start(cwd=str(home.project)) as started:
        home.model.script(bash("true"), "done")
        await started.prompt("take the first snapshot")
        yield started


async def test_only_what_git_lacks_is_copied_and_undo_stays_exact(home, agent):
    assert copied(agent) == {"crlf", "filtered", "modified", "untracked"}
    before = contents(home)
    home.model.script(bash("rm *"), bash("rm -rf .git"), "done")
    await agent.prompt("go")
    await agent.prompt("/undo")
    assert contents(home) == before


async def test_files_are_copied_once_the_repository_is_replaced(home, agent, git):
    shutil.rmtree(home.project / ".git")
    git("init", "-q")
    before = contents(home)
    home.model.script(bash("rm *"), "done")
    await agent.prompt("go")
    await agent.prompt("/undo")
    assert contents(home) == before


async def test_that_holds_without_change_notices_too(home, agent, monkeypatch):
    monkeypatch.setattr("pith.workspace.watch._LOCAL_DISKS", set())
    monkeypatch.setattr("pith.bundled.undo.snapshots._SLOW_SECONDS", -1)
    before = contents(home)
    home.model.script(bash("touch x"), bash("rm -rf .git"), bash("rm *"), "done")
    await agent.prompt("go")
    await agent.prompt("/undo")
    assert contents(home) == before


async def test_what_went_with_the_repository_is_named(home, agent):
    home.model.script(bash("rm -rf .git clean modified"), "done")
    await agent.prompt("go")
    assert "clean (its copy is no longer stored)" in str(await agent.commands.run("undo"))
    assert contents(home)["modified"] == b"mine"


def test_a_small_project_comes_back_even_without_its_repository(home, git):
    home.write("f", "text")
    git("init", "-q")
    git("add", ".")
    home.model.script(bash("rm -rf .git f"), "done")
    home.run("-p", "go", "/undo")
    assert contents(home) == {"f": b"text"}


async def test_edits_looks_and_their_undo_wait_for_no_snapshot(home, monkeypatch):
    scanning, release, waited = threading.Event(), threading.Event(), []

    def stall(self, *, report):
        scanning.set()
        waited.append(not release.wait(20))
        return []

    monkeypatch.setattr(scanner.Scanner, "scan", stall)
    home.write("f", "old")
    edit = call("edit", path="f", edits=[{"oldText": "old", "newText": "new"}])
    home.model.script(lambda request: scanning.wait(20) and edit, bash("cat f"), "done")
    async with home.model.start(cwd=str(home.project)) as agent:
        await agent.prompt("go")
        await agent.prompt("/undo")
        release.set()
    assert waited == [False]
    assert home.model.requests[-1].texts("tool")[-1] == "new"
    assert contents(home) == {"f": b"old"}
