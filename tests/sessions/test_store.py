import os

import pytest
from support.session_files import Script

from pith.session import NoSuchSession, Session, SessionStore
from pith.types.errors import PithError
from pith.types.messages import UserMessage


@pytest.fixture
def store(tmp_path):
    return SessionStore(str(tmp_path / "agent"))


def start(store, cwd, id, age=0):
    with Session.create(cwd, store.directory(cwd), id=id) as session:
        session.add_message(UserMessage(f"in {id}"))
    os.utime(session.path, (1e9 - age, 1e9 - age))
    return session.path


def test_projects_that_share_a_folder_name_keep_their_own_sessions(store):
    assert store.directory("/a-b") == store.directory("/a/b")
    older, newer = start(store, "/a-b", "dash", age=5), start(store, "/a/b", "slash")
    assert (store.latest("/a-b"), store.latest("/a/b"), store.latest("/c")) == (older, newer, None)
    assert [info.id for info in store.list("/a-b")] == ["dash"]
    assert [info.id for info in store.list(None)] == ["slash", "dash"]
    assert (store.with_id("dash", "/a-b"), store.with_id("dash", "/a/b")) == (older, None)


@pytest.mark.parametrize("cwd", ["/" + "deep/" * 60 + "x", "/" + "長" * 80 + "/" + "長" * 80, "/caf\udce9"])
def test_long_and_odd_paths(store, cwd):
    path = start(store, cwd, "one")
    start(store, "/other" + cwd, "two")
    assert store.latest(cwd) == path


def test_finding_by_id(store):
    short, _, far = start(store, "/p", "ab"), start(store, "/p", "abc"), start(store, "/q", "xyz")
    assert (store.find("ab", "/p"), store.find("x", "/p")) == (short, far)
    assert store.find("sub/s.jsonl", "/p") == "/p/sub/s.jsonl"
    with pytest.raises(PithError, match="2 sessions"):
        store.find("a", "/p")
    with pytest.raises(NoSuchSession):
        store.find("q", "/p")


def test_one_folder_for_all_projects(tmp_path):
    store = SessionStore(str(tmp_path / "agent"), str(tmp_path / "flat"))
    path = start(store, "/p", "one", age=5)
    start(store, "/q", "two")
    assert (store.latest("/p"), len(store.list(None))) == (path, 2)
    assert os.path.dirname(path) == str(tmp_path / "flat")


def test_listing_and_searching(store):
    script = Script("/p", "wanted")
    script.chat("Fix the\nparser", "The Straße is ready")
    script.tool("read", {"path": "x"}, "haystack")
    script.add("session_info", name="Old name")
    script.add("session_info", name="Parser work")
    script.save(f"{store.directory('/p')}/a.jsonl")
    start(store, "/p", "other")
    script.save(f"{store.directory('/p')}/notes.jsonl", [b"not a session\n"])
    [info] = store.list("/p", "STRASSE work")
    assert (info.name, info.first_message, info.message_count) == ("Parser work", "Fix the parser", 4)
    found = {query: len(store.list("/p", query)) for query in ("", "haystack", '"is ready"', '"ready is"')}
    assert found == {"": 2, "haystack": 0, '"is ready"': 1, '"ready is"': 0}


def test_a_session_with_a_damaged_header_is_still_the_latest(store):
    script = Script("/p")
    script.chat("one", "two")
    path = script.save(f"{store.directory('/p')}/t_abc.jsonl", [b"\0\0\0\n", *script.lines()[1:]])
    assert store.latest("/p") == store.find("abc", "/p") == path
