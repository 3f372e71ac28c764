import os
import resource
import signal
import stat
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.session_files import Script, rows, said

from pith.session import Session, SessionBusy
from pith.types.errors import PithError
from pith.types.messages import SystemMessage, UserMessage

TEXTS = ["one", "two", "three", "four", "five", "six"]


@pytest.fixture
def script():
    script = Script()
    script.chat(*TEXTS)
    return script


def test_a_last_line_torn_anywhere_is_all_that_is_lost(tmp_path, script):
    *whole, last = script.lines()
    for length in range(1, len(last) - 1):
        path = script.save(tmp_path / "s.jsonl", [*whole, last[:length]])
        with Session.open(path) as session:
            assert "damaged line" in session.warnings[0]
            assert session.add_message(UserMessage("next")).parent_id == "e5"
        with Session.open(path) as session:
            assert said(session) == [*TEXTS[:-1], "next"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: b"\0" * (len(line) - 1) + b"\n",
        lambda line: b"\0" * len(line),
        lambda line: line[:100] + b"\0" * 20 + line[120:],
        lambda line: line[:100] + b"\0" * (len(line) - 100),
        lambda line: line[:100] + b"\n",
        lambda line: line[:100],
        lambda line: line[:10],
        lambda line: line.replace(b"three", b"\xff\xfe"),
        lambda line: b"null\n",
        lambda line: b"[" * 100_000 + b"\n",
        lambda line: b"",
    ],
)
def test_a_damaged_middle_line_is_all_that_is_lost(tmp_path, script, damage):
    lines = script.lines()
    lines[3] = damage(lines[3])
    with Session.open(script.save(tmp_path / "s.jsonl", lines)) as session:
        assert said(session) == ["one", "two", "four", "five", "six"]
        assert len(session.warnings) == 1
        with session.fork("/", str(tmp_path / "forks")) as fork:
            assert (said(fork), fork.warnings) == (said(session), session.warnings)
            copied = rows(fork.path)[1:]
            assert [row["parentId"] for row in copied] == [None, *(row["id"] for row in copied[:-1])]


def test_a_branch_whose_first_line_is_torn_stays_on_its_own_parent(tmp_path, script):
    script.leaf = "e2"
    script.chat("torn", "seven")
    lines = script.lines()
    lines[-2] = lines[-2][:90] + b"\n"
    with Session.open(script.save(tmp_path / "s.jsonl", lines)) as session:
        assert said(session) == ["one", "two", "seven"]


@pytest.mark.parametrize("header", [b'{"type":"sess\n', b"\0" * 80 + b"\n", b""])
def test_a_damaged_header(tmp_path, script, header):
    path = script.save(tmp_path / "2026-01-01T00-00-00-000Z_abc.jsonl", [header, *script.lines()[1:]])
    with Session.open(path, "/here") as session:
        assert (said(session), session.id, session.cwd) == (TEXTS, "abc", "/here")
        assert "header is damaged" in session.warnings[-1]


@pytest.mark.parametrize(
    "content", [b"# Notes\n", b'{"a": 1}\n{"a": 2}\n', b"\x89PNG\0\0\n", "{}".encode("utf-16")]
)
def test_other_files_are_refused_and_untouched(tmp_path, content):
    path = tmp_path / "other.jsonl"
    path.write_bytes(content)
    with pytest.raises(PithError, match="is not a session file"):
        Session.open(str(path))
    assert path.read_bytes() == content


def test_folders_and_pipes_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        for writable in (True, False):
            with pytest.raises(PithError, match="session"):
                Session.open(str(path), writable=writable)


def test_an_empty_or_absent_file_starts_a_session(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    for name in ("empty.jsonl", "absent.jsonl"):
        with Session.open(str(tmp_path / name)) as session:
            session.add_message(UserMessage("hi"))
        assert [row["type"] for row in rows(tmp_path / name)] == ["session", "message"]


def test_the_file_appears_with_the_first_message_and_is_private(tmp_path):
    with Session.create("/", str(tmp_path / "a" / "b")) as session:
        session.set_name("early")
        session.add_message(SystemMessage("prompt"))
        assert not os.listdir(tmp_path)
        session.add_message(UserMessage("hi"))
        assert len(rows(session.path)) == 4
    modes = [stat.S_IMODE(os.stat(path).st_mode) for path in (tmp_path / "a", tmp_path / "a/b", session.path)]
    assert modes == [0o700, 0o700, 0o600]


def test_a_second_opener_is_told_and_can_fork(tmp_path):
    with Session.create("/", str(tmp_path)) as first:
        first.add_message(UserMessage("hi"))
        with pytest.raises(SessionBusy, match="--fork"):
            Session.open(first.path)
        with Session.open(first.path, writable=False) as second, second.fork("/", None) as fork:
            assert said(fork) == ["hi"]
    Session.open(first.path).close()


def test_turns_that_another_program_appends_are_taken_up_between_turns(tmp_path, script):
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        assert not session.refresh()
        script.chat("seven", "eight")
        with open(session.path, "ab") as file:
            file.writelines(script.lines()[-2:])
        assert session.refresh()
        assert said(session) == [*TEXTS, "seven", "eight"]


def test_turns_appended_in_the_middle_of_ours_form_a_branch(tmp_path, script):
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        theirs = script.user("theirs")
        with open(session.path, "ab") as file:
            file.write(script.lines()[-1])
        ours = session.add_message(UserMessage("ours")).id
        assert "own branch" in session.warnings[0]
        assert [session.get(id).parent_id for id in (theirs, ours)] == ["e6", "e6"]


def test_a_file_deleted_while_in_use_is_written_again(tmp_path, script):
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        os.unlink(session.path)
        session.add_message(UserMessage("seven"))
    with Session.open(session.path) as session:
        assert said(session) == [*TEXTS, "seven"]


@contextmanager
def disk_with_room_for(size):
    """The kernel cuts a write short and then refuses, as it does when a disk fills."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_entries_wait_in_memory_while_the_disk_is_full(tmp_path, script):
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        before = Path(session.path).read_bytes()
        with disk_with_room_for(len(before) + 50):
            session.add_message(UserMessage("seven"))
            session.add_message(UserMessage("eight"))
        assert Path(session.path).read_bytes() == before
        [warning] = session.warnings
        assert "held in memory" in warning
    with Session.open(session.path) as session:
        assert (said(session), session.warnings) == ([*TEXTS, "seven", "eight"], [])


def test_a_session_that_starts_on_a_full_disk(tmp_path):
    with Session.create("/", str(tmp_path)) as session:
        with disk_with_room_for(10):
            session.add_message(UserMessage("one"))
        assert not os.listdir(tmp_path)
        session.add_custom("later")
        assert len(rows(session.path)) == 3


def test_a_session_that_cannot_be_saved_in_its_place_is_saved_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "file").touch()
    session = Session.create("/", str(tmp_path / "file" / "sessions"))
    session.add_message(UserMessage("precious"))
    with pytest.raises(PithError, match="The whole session is in"):
        session.close()
    [rescued] = tmp_path.glob("*.jsonl")
    assert rows(rescued)[1]["message"]["content"] == "precious"
