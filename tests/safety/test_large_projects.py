"""Undo in projects of some size, where a snapshot takes time."""

import sqlite3
import threading
from contextlib import closing

import pytest

from pith.bundled.undo import scanner
from pith.testing import call


def bash(command):
    return call("bash", command=command)


def contents(home):
    return {path.name: path.read_bytes() for path in home.project.iterdir() if path.is_file()}


def test_a_large_checkout_comes_back_without_its_repository(home, git):
    texts = {f"{number}.py": f"value = {number % 10}\n" for number in range(5100)}
    for name, text in texts.items():
        home.write(f"src/{name}", text)
    git("init", "-q")
    git("add", ".")
    home.model.script(bash("rm -rf .git src"), "done")
    home.run("-p", "go", "/undo")
    assert {path.name: path.read_text() for path in (home.project / "src").iterdir()} == texts


@pytest.mark.parametrize("command", ['rm -rf "$PWD"', 'mv "$PWD" ../elsewhere'])
def test_a_project_that_was_gone_is_still_covered(home, rpc, command):
    home.write("f", "old")
    client = rpc()
    for step in (command, "echo new > f"):
        home.model.script(bash(step), "done")
        client.prompt("go")
        client.command("/undo")
        assert contents(home) == {"f": b"old"}


def test_a_store_that_left_files_to_git_takes_them_in(home, git):
    for name in ("changed", "unchanged"):
        home.write(name, name)
    git("init", "-q")
    git("add", ".")
    home.model.script(bash("exit"), "done")
    home.run("-p", "go")
    (database,) = (home.agent_dir / "pith" / "undo").glob("*.db")
    with closing(sqlite3.connect(database)) as db:
        db.executescript(
            "CREATE TABLE loan (folder BLOB PRIMARY KEY, changed_ns INTEGER); DELETE FROM copies"
        )
    home.write("changed", "by a command, during which pith was killed")
    database.with_name(f"{home.entries()[0]['id']}.running").touch()
    home.run("-c", "-p", "/undo overwrite")
    home.model.script(bash("rm -rf .git *"), "done")
    home.run("-p", "go", "/undo")
    assert contents(home) == {"changed": b"changed", "unchanged": b"unchanged"}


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
