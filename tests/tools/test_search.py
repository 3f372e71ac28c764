import os
import subprocess

import pytest
from support.outside import program

from pith.api.workspace import Mask
from pith.bundled.tools import grep_files

FILES = {
    ".gitignore": "*.log\nbuild/\n!keep.log\n",
    ".hidden": "needle\n",
    "a.py": "one\nNeedle(x)\nthree\nfour\n",
    "keep.log": "kept\n",
    "src/.gitignore": "generated.py\n",
    "src/b c.py": "needle\r\n",
    "src/deep/d.ts": "-needle" + "x" * 900 + "\n",
    "z.bin": "\0needle\n",
}
IGNORED = ("x.log", "build/e.py", "src/generated.py")


@pytest.fixture(params=["rg fd", "git", ""], autouse=True)
def project(request, home, monkeypatch, tmp_path):
    for name, text in (FILES | dict.fromkeys(IGNORED, "needle\n")).items():
        home.write(name, text)
    subprocess.run([program("git"), "init", "-q"], cwd=home.project, check=True)
    home.write(".git/notes", "needle\n")
    (tmp_path / "bin").mkdir()
    for name in request.param.split():
        (tmp_path / "bin" / name).symlink_to(program(name))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


async def test_find(use):
    async def found(pattern, **more):
        return (await use("find", pattern=pattern, **more)).text.split("\n")

    assert await found("*") == sorted([*FILES, "src/", "src/deep/"])
    assert await found("*.py") == ["a.py", "src/b c.py"]
    assert await found("src/**/*.{py,ts}") == ["src/b c.py", "src/deep/d.ts"]
    assert await found("deep/[!a-c].t?") == ["src/deep/d.ts"]
    assert await found("./*.py") == ["a.py"]
    assert await found("**/*.ts", path="src") == ["deep/d.ts"]
    assert await found("*.PY") == ["No files found"]
    assert (await use("find", pattern="*.py", limit=1)).details == {"resultLimitReached": 1}
    assert "not a valid glob" in (await found("{a"))[0]


async def test_find_leaves_out_every_git_folder(home, use):
    for name in ("src/.git/notes", "bare.git/notes"):
        home.write(name, "")
    assert (await use("find", pattern="notes")).text == "bare.git/notes"
    assert (await use("find", pattern="*.git")).text == "bare.git/"


async def test_find_gives_empty_folders_and_links(home, use):
    (home.project / "src/odd-empty").mkdir()
    for name, target in (("odd-file", "a.py"), ("odd-folder", "src"), ("odd-broken", "absent")):
        (home.project / name).symlink_to(target)
    found = await use("find", pattern="odd-*")
    assert found.text.split("\n") == ["odd-broken", "odd-file", "odd-folder", "src/odd-empty/"]
    assert (await use("find", pattern="odd-*/")).text == "src/odd-empty/"


async def test_ignore_rules_reach_down_from_the_repository_and_no_further(home, use):
    home.write("../.gitignore", "*\n")  # as in a home folder that keeps its dotfiles in git
    home.write(".git/info/exclude", "private.txt\n")
    for name in ("x.log", "private.txt", "generated.py"):
        home.write(f"src/deep/{name}", "needle\n")
    assert (await use("find", pattern="*", path="src/deep")).text == "d.ts"
    assert (await use("grep", pattern="^needle$", path="src")).text == "b c.py:1: needle"


async def test_find_does_without_an_fd_that_fails(home, use, tmp_path):
    (tmp_path / "bin/fd").unlink(missing_ok=True)
    home.write(tmp_path / "bin/fd", "#!/bin/sh\necho unknown flag >&2; exit 2").chmod(0o755)
    assert (await use("find", pattern="*.py")).text == "a.py\nsrc/b c.py"


async def test_grep(use):
    async def found(pattern, **more):
        return (await use("grep", pattern=pattern, **more)).text

    assert await found("^needle$") == ".hidden:1: needle\nsrc/b c.py:1: needle"
    assert await found("needle", glob="*.py") == "src/b c.py:1: needle"
    assert await found("^needle", glob="!*.py") == ".hidden:1: needle"
    assert await found("needle", glob="src/*.{py,ts}") == "src/b c.py:1: needle"
    assert await found("needle(", literal=True, ignoreCase=True, context=1) == (
        "a.py-1- one\na.py:2: Needle(x)\na.py-3- three"
    )
    assert await found("needle", path="x.log") == "x.log:1: needle"
    assert await found("absent") == "No matches found"
    assert "regex" in await found("(")
    clipped = await use("grep", pattern="-needle", path="src")
    assert clipped.text.startswith("deep/d.ts:1: -needle") and clipped.details == {"linesTruncated": True}
    limited = await use("grep", pattern="one|four", path="a.py", limit=1, context=1)
    assert limited.text.startswith("a.py:1: one\na.py-2- Needle(x)\n\n[")
    assert limited.details == {"matchLimitReached": 1}


async def test_grep_leaves_out_withheld_files(home, agent, use):
    agent.state(Mask).withholds = lambda path: path == str(home.project / ".hidden")
    assert (await use("grep", pattern="^needle$", limit=1)).text == "src/b c.py:1: needle"


async def test_odd_names_and_patterns_neither_hang_nor_crash(home, use, monkeypatch):
    monkeypatch.setattr(grep_files, "_SECONDS_FOR_A_FILE", 0.05)
    home.write(os.fsdecode(b"odd/caf\xe9\n.txt"), "a" * 60 + "!\n")
    os.mkfifo(home.project / "odd/pipe")
    (home.project / "odd/loop").symlink_to("..")
    assert (await use("grep", pattern="a!", path="odd")).text.endswith(".txt:1: " + "a" * 60 + "!")
    assert (await use("grep", pattern="(a+)+$", path="odd")).text.startswith(("No matches", "The pattern is"))


async def test_a_file_that_turns_binary_does_not_garble_the_next(home, use):
    for name in "abc":
        home.write(f"late/{name}", "hit\n" + "filler\n" * 50_000 + "\0")
    assert (await use("grep", pattern="hit", path="late")).text == "a:1: hit\nb:1: hit\nc:1: hit"


async def test_ls(use):
    assert (await use("ls", path="src")).text == ".gitignore\nb c.py\ndeep/\ngenerated.py"
    assert (await use("ls", limit=2)).details == {"entryLimitReached": 2}
    assert "not a directory" in (await use("ls", path="a.py")).text
