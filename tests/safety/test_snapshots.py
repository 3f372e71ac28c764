import os
import random
import shutil
import time
from contextlib import closing, suppress

import pytest

from pith.api import PithError
from pith.bundled.undo import store, survey
from pith.bundled.undo.attribution import only_looks
from pith.bundled.undo.history import Step, backwards
from pith.bundled.undo.restore import carry_out, make_plan
from pith.bundled.undo.snapshots import Snapshots
from pith.bundled.undo.versions import inspect


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def snapshots(project):
    with closing(Snapshots(os.fsencode(project), str(project.parent / "data" / "undo"), [])) as opened:
        yield opened


def state(project):
    return {path: inspect(os.fsencode(path))[0] for path in project.rglob("*")}


def meddle(project, chance):
    first, second = (project.joinpath(*chance.choices("abc", k=chance.randint(1, 3))) for _ in range(2))
    if first.resolve().parent != first.parent or second.resolve().parent != second.parent:
        return
    action = chance.choice(
        [
            lambda: first.write_bytes(chance.randbytes(2)),
            lambda: first.write_bytes(chance.randbytes(2)),
            lambda: first.mkdir(parents=True),
            lambda: first.mkdir(parents=True),
            lambda: first.rename(second),
            lambda: first.chmod(chance.choice([0o700, 0o755])),
            lambda: first.symlink_to("missing/target"),
            lambda: shutil.rmtree(first),
            first.unlink,
        ]
    )
    with suppress(OSError):
        action()


@pytest.mark.parametrize("watching", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_any_changes_can_be_taken_back(project, snapshots, seed, watching):
    chance = random.Random(seed)
    snapshots.scan(report=False)
    if not watching:
        snapshots._scanner.watcher.close()
    for _ in range(15):
        for _ in range(10):
            meddle(project, chance)
        snapshots.scan(report=False)
        before, steps = state(project), []
        for _ in range(3):
            for _ in range(8):
                meddle(project, chance)
            steps += map(Step.of, snapshots.scan(report=True))
        plan = make_plan(snapshots, backwards(steps))
        _, failures = carry_out(snapshots, plan, overwrite=False)
        assert (plan.conflicts, plan.uncovered, failures) == ({}, [], [])
        assert state(project) == before


def test_too_many_files_are_refused_before_any_is_copied(project, snapshots, monkeypatch):
    monkeypatch.setattr(survey, "LIMITS_ELSEWHERE", (10, 1 << 20))
    for number in range(11):
        (project / str(number)).write_text("x")
    with pytest.raises(PithError, match="more than 10 files"):
        snapshots.scan(report=False)
    assert snapshots.content(b"0", inspect(os.fsencode(project / "0"))[0]) is None


def test_history_is_capped_and_current_copies_stay(project, snapshots, monkeypatch):
    monkeypatch.setattr(store, "MAX_HISTORY_BYTES", 250_000)
    (project / "steady").write_text("steady")
    held = []
    for _ in range(6):
        (project / "f").write_bytes(os.urandom(100_000))
        snapshots.scan(report=False)
        held.append(inspect(os.fsencode(project / "f"))[0])
    assert [snapshots.content(b"f", version) is not None for version in held] == [False] * 2 + [True] * 4
    assert snapshots.content(b"steady", inspect(os.fsencode(project / "steady"))[0]) == b"steady"


def test_all_that_one_command_destroyed_is_kept_even_above_the_cap(project, snapshots, monkeypatch):
    monkeypatch.setattr(store, "MAX_HISTORY_BYTES", 1000)
    for name in "abc":
        (project / name).mkdir()
        (project / name / "f").write_bytes(os.urandom(10_000))
    snapshots.scan(report=False)
    before = state(project)
    shutil.rmtree(project)
    steps = list(map(Step.of, snapshots.scan(report=True)))
    snapshots.close()  # the store is pruned as it opens
    carry_out(snapshots, make_plan(snapshots, backwards(steps)), overwrite=False)
    assert state(project) == before


def test_projects_left_long_ago_are_pruned(tmp_path):
    with closing(store.Store(str(tmp_path / "undo"), b"/old")) as old:
        pass
    os.utime(old.path, (0, time.time() - store.KEEP_SECONDS - 1))
    with closing(store.Store(str(tmp_path / "undo"), b"/new")):
        assert not os.path.exists(old.path)


@pytest.mark.parametrize(
    "command", ["ls -la && cat a 2>/dev/null | head -5", "cd src; rg -n 'x y' 2>&1", "sed -n '1,20p' a.py"]
)
def test_commands_that_only_look(command):
    assert only_looks(command)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "ls > f",
            "ls; rm f",
            "ls\nrm f",
            "ls & rm f",
            "echo $(rm f)",
            "echo `rm f`",
            "cat a | tee b",
            "lsx",
        ),
        *("find . -delete", "find . '-exec' rm f ';'", "git diff --output=f", "git stash", "rg --pre x y"),
        *("sed -n 1p -i f", "sed -i 1d f", "cat <(rm f)", "ls 2>/dev/null.txt", "X=1 ls"),
    ],
)
def test_commands_that_may_write(command):
    assert not only_looks(command)
