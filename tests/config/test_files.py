import json
import os
import random
import threading
import time
from typing import Any

import pyjson5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.home import wait_for

from pith.api import PithError
from pith.config import FileLock, read_json, update_json
from pith.config.jsonc import edit

COMMENTED = """\
// my settings
{
\t"theme": "dark", // easy on the eyes
\t/* "a": "}" */
\t"url": "http://x//y",
\t"retry": {"enabled": true},
\t"list": [
\t\t"a", // first
\t\t"b",
\t],
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_save_changes_nothing_else(tmp_path, encoding, newline):
    path = tmp_path / "settings.json"
    path.write_bytes(COMMENTED.replace("\n", newline).encode(encoding))
    update_json(str(path), ["theme"], "light")
    update_json(str(path), ["retry", "maxRetries"], 5)
    update_json(str(path), ["list", 1], None)
    update_json(str(path), ["new", "key"], "é")
    expected = (
        COMMENTED.replace("dark", "light")
        .replace("true}", 'true, "maxRetries": 5}')
        .replace('\t\t"b",\n', "")
        .replace("\t],\n", '\t],\n\t"new": {\n\t\t"key": "é"\n\t},\n')
    )
    assert path.read_bytes() == expected.replace("\n", newline).encode(encoding)
    assert read_json(str(path), dict[str, Any])["url"] == "http://x//y"


VALUES = st.recursive(
    st.booleans() | st.integers(-9, 9) | st.text('a"\\/*,}é ', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.dictionaries(st.sampled_from("abc"), VALUES),
    st.lists(st.sampled_from("abc"), min_size=1, max_size=3),
    st.none() | VALUES,
    st.integers(0, 999),
)
def test_an_edit_means_what_it_says_and_keeps_comments(document, keys, value, seed):
    chance = random.Random(seed)
    lines = json.dumps(document, indent=chance.choice([None, 0, 2])).split("\n")
    strict = chance.random() < 0.4
    text = "\n".join(
        line + ("" if strict else chance.choice(["", ' // "note},', " /* note */"])) for line in lines
    )
    changed = edit(text, keys, value)
    inside, existed = document, True
    for key in keys[:-1]:
        if not isinstance(inside.get(key), dict):
            if value is None:
                assert changed == text
                return
            existed = existed and key not in inside
            inside[key] = {}
        inside = inside[key]
    if existed and keys[-1] not in inside:
        assert changed.count("note") == text.count("note")
    inside.pop(keys[-1], None)
    inside.update({} if value is None else {keys[-1]: value})
    assert (json.loads if strict else pyjson5.decode)(changed) == document


def test_links_and_modes_survive(tmp_path):
    real, link, hard = (tmp_path / name for name in ("real", "link", "hard"))
    real.write_text("{}")
    real.chmod(0o640)
    link.symlink_to(real)
    update_json(str(link), ["a"], 1)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    os.link(real, hard)
    update_json(str(link), ["a"], 2)
    assert json.loads(hard.read_text()) == {"a": 2}
    assert sorted(os.listdir(tmp_path)) == ["hard", "link", "real"]


def test_private_files_are_the_owners_alone(tmp_path):
    path = tmp_path / "agent" / "auth.json"
    update_json(str(path), ["key"], "x", private=True)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', 0o644, ":3: not valid JSON"),
        ("[]", 0o644, "an object"),
        ("{}", 0o444, "read-only"),
    ],
)
def test_what_cannot_be_saved_to_is_left_alone(tmp_path, content, mode, cause):
    path = tmp_path / "settings.json"
    path.write_text(content)
    path.chmod(mode)
    with pytest.raises(PithError, match=cause):
        update_json(str(path), ["a"], 2)
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: path.symlink_to("gone"), "does not exist"),
        (lambda path: path.write_bytes(b'{"a":\n"caf\xe9"}'), ":2: not UTF-8"),
        (lambda path: path.write_text("[" * 100_000), "nested"),
    ],
)
def test_unreadable_files_are_errors(tmp_path, make, cause):
    make(tmp_path / "x.json")
    with pytest.raises(PithError, match=cause):
        read_json(str(tmp_path / "x.json"), Any)


@pytest.mark.parametrize("content", ["", "\n", "\ufeff", "// nothing yet"])
def test_an_empty_file_is_like_none(tmp_path, content):
    path = tmp_path / "x.json"
    path.write_text(content)
    assert read_json(str(path), dict[str, int]) is None
    update_json(str(path), ["a"], 1)
    assert read_json(str(path), dict[str, int]) == {"a": 1}


def test_concurrent_saves_all_arrive(tmp_path):
    path = str(tmp_path / "x.json")
    threads = [threading.Thread(target=update_json, args=(path, [f"k{n}"], n)) for n in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert read_json(path, dict[str, int]) == {f"k{n}": n for n in range(12)}


def test_a_save_waits_for_the_lock_until_it_is_stale(tmp_path):
    path, lock = tmp_path / "x.json", tmp_path / "x.json.lock"
    lock.mkdir()
    threading.Thread(target=update_json, args=(str(path), ["a"], 1)).start()
    time.sleep(0.2)
    assert not path.exists()
    os.utime(lock, (0, 0))
    wait_for(lambda: path.exists() and not lock.exists())


def test_pi_sees_our_lock(home):
    home.settings(theme="dark")
    with FileLock(str(home.agent_dir / "settings.json")):
        assert "already being held" in home.pi("list").stderr
