import json
import os
import subprocess

import pytest

from pith.api import Extension, ToolCall
from pith.testing import call


@pytest.fixture
def edited(home, use):
    async def edit(data, old, new, name="a.txt"):
        path = home.write(name, data)
        result = await use("edit", path=name, edits=[{"oldText": old, "newText": new}])
        return path.read_bytes(), result

    return edit


@pytest.mark.parametrize(
    ("codec", "word", "other"),
    [
        ("latin-1", "café", "crème"),
        ("shift_jis", "日本語の表示", "こんにちは"),
        ("cp1251", "Привет", "мир"),
        *((codec, "héllo", "😀") for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
    ],
)
async def test_the_encoding_is_kept(edited, codec, word, other):
    data, _ = await edited(
        f"# {word}\r\nx = '{word}'\r\nend".encode(codec), f"{word}'\nend", f"{other}'\nend"
    )
    assert data == f"# {word}\r\nx = '{other}'\r\nend".encode(codec)


@pytest.mark.parametrize(
    "odd", [b"\xff\x81", "日本語の表示".encode("cp932") + b"\x87\x90\xed\x40", b"\xed\xa0\x80"]
)
async def test_bytes_that_do_not_round_trip_are_left_alone(edited, odd):
    data, _ = await edited(odd + b"\nx = 1\n" + odd, "x = 1", "x = 2")
    assert data == odd + b"\nx = 2\n" + odd


async def test_a_character_that_the_encoding_lacks_is_named(edited):
    data, result = await edited(b"caf\xe9\nx\n", "x", "→")
    assert data == b"caf\xe9\nx\n"
    assert result.is_error and "'→'" in result.text


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "a", "a\nx", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\n", b"a\r\nB\nc\r\nd\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "b\nc\n", b"b\nc\r\n"),
        (b"a\nb", "b\n", "c\n", b"a\nc"),
        (b"a\r\nb", "a\nb\n", "a\nc\n", b"a\r\nc"),
        (b"\xef\xbb\xbfa\n", "\ufeffa", "\ufeffb", b"\xef\xbb\xbfb\n"),
        (b"", "", "a\n", b"a\n"),
        ("'x' ‘x’".encode(), "'x'", r"\1$&", r"\1$& ‘x’".encode()),
    ],
)
async def test_conventions_are_kept(edited, before, old, new, after):
    data, result = await edited(before, old, new)
    assert data == after
    assert "loose" not in result.text


@pytest.mark.parametrize(
    ("found", "old"),
    [
        ("say “hi” – it’s", 'say "hi" - it\'s'),
        ('say "hi"', "say “hi”"),
        ("one  \r\ntwo", "one\ntwo"),
        ("one\ntwo", "one \t\ntwo "),
        ("a\xa0b\u2005c", "a b c"),
        ("cafe\u0301", "caf\xe9"),
    ],
)
async def test_a_loose_match_changes_only_its_span_and_says_so(edited, found, old):
    data, result = await edited(f"“keep” —  \n‘k’ {found}\n’tis  \n".encode(), old, "NEW")
    assert data.decode() == "“keep” —  \n‘k’ NEW\n’tis  \n"
    assert "line 2 was loose" in result.text


async def test_a_miss_shows_the_nearest_lines(edited):
    source = "import os\n\ndef area(r):\n    return 3.14 * r * r\n\ndef other():\n    return 1\n"
    data, result = await edited(source, "def area(r):\n  return 3.14 * r ** 2", "x")
    assert data.decode() == source
    assert result.is_error
    assert result.text.endswith("3: def area(r):\n4:     return 3.14 * r * r")


@pytest.mark.parametrize(
    ("source", "old", "listed"),
    [
        ("x = 1\ny\nx = 1 # b\n", "x = 1", "1: x = 1\n3: x = 1 # b"),
        ("‘a’\n‘a’\n", "'a'", "1: ‘a’\n2: ‘a’"),
        ("a\na\na\n", "a\na", "1: a\n2: a"),
        ("x\r\na\r\ny\r\na\r\n", "\na", "2: a\n4: a"),
        ("x\na\ny\na\n", "\na", "2: a\n4: a"),
    ],
)
async def test_several_matches_are_listed(edited, source, old, listed):
    data, result = await edited(source, old, "z")
    assert data.decode() == source
    assert result.is_error and result.text.endswith(listed)


async def test_edits_apply_together_or_not_at_all(home, use):
    path = home.write("a.txt", "one two three")

    def edits(*pairs):
        return use("edit", path="a.txt", edits=[{"oldText": old, "newText": new} for old, new in pairs])

    assert "edits[1].oldText was not found" in (await edits(("one", "1"), ("four", "4"))).text
    assert "overlap" in (await edits(("one two", "1"), ("two three", "4"))).text
    assert (await edits(("one", "one"))).is_error
    assert path.read_text() == "one two three"
    await edits(("three", "one"), ("one", "three"))
    assert path.read_text() == "three two one"


ONE = {"oldText": "a", "newText": "b\nc"}


@pytest.mark.parametrize(
    "arguments",
    [
        ONE,
        {"edits": ONE},
        {"edits": json.dumps([ONE])},
        {"edits": json.dumps(ONE)},
        {"edits": [json.dumps(ONE)]},
        {"edits": '[{"oldText": "a", "newText": "b\nc"}]'},
        {"edits": [ONE], **ONE},
        {"edits": [ONE], "oldText": None, "newText": None},
        {"old_string": "a", "new_string": "b\nc"},
    ],
)
async def test_malformed_but_unambiguous_arguments(home, use, arguments):
    path = home.write("a.txt", "a\n")
    await use("edit", path="a.txt", **arguments)
    assert path.read_text() == "b\nc\n"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write", {"content": None}),
        ("write", {"content": {"a": 1}}),
        ("edit", {"edits": [{"oldText": "a", "newText": None}]}),
        ("edit", {"oldText": "a", "newText": None}),
        ("edit", {"edits": "[{"}),
    ],
)
async def test_null_is_never_text(home, use, name, arguments):
    path = home.write("a.txt", "a\n")
    assert "Invalid arguments" in (await use(name, path="a.txt", **arguments)).text
    assert path.read_text() == "a\n"


TABLES = "".join(f"[t{n}]\nvalue = {n}\n" for n in range(5000))
FILLER = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(5000))


@pytest.mark.parametrize(
    ("name", "source", "old", "new", "error"),
    [
        ("a.py", "x = 1\ndef f():\n    pass\n", "f():", "f()", "(line 2)"),
        ("a.json", '{\n"a": 1\n}', "1", "1,,", "line 2"),
        ("a.toml", "a = 1\nb = 2\n", "2", "", "line 2"),
        pytest.param("big.py", FILLER, "def f2500():", "def f2500(:", "(line 7501)", id="big"),
        pytest.param("big.py", FILLER, "def f2500():", " def f2500():", "(line 7501)", id="big-indent"),
        pytest.param("big.py", FILLER, "return 2500\n", "return 0\n", None, id="big-valid"),
        pytest.param("big.toml", TABLES, "[t2500]", "[t1]", "line 5001", id="big-toml-clash"),
        pytest.param("big.toml", TABLES, "= 2500\n", "= \n", "line 5002", id="big-toml"),
        ("a.py", "def f(:\nx = 1\n", "1", "2", None),
        ("a.json", '// comment\n{"a": 1}', "1", "2", None),
    ],
)
async def test_a_new_syntax_error_is_applied_and_named(edited, name, source, old, new, error):
    data, result = await edited(source, old, new, name)
    assert data.decode() == source.replace(old, new)
    assert not result.is_error
    assert error in result.text if error else "Warning" not in result.text


async def test_diffs_are_capped(edited, use):
    _, result = await edited("x" * 5_000_000 + "needle\n", "needle", "thread")
    assert len(json.dumps(result.details)) < 10_000
    result = await use("write", path="b.txt", content="line\n" * 200_000)
    assert len(json.dumps(result.details)) < 70_000
    assert result.details["diff"].endswith("(diff truncated)")


async def test_a_preview_changes_nothing(home, agent):
    path = home.write("a.txt", "a\n")
    for name, arguments in (
        ("edit", {"edits": [{"oldText": "a", "newText": "b"}]}),
        ("write", {"content": "b\n"}),
    ):
        planned = ToolCall("1", name, {"path": "a.txt", **arguments}, "write", print)
        assert (await agent.tools.all[name].preview(agent, planned)).endswith("@@ -1,1 +1,1 @@\n-a\n+b\n")
    assert path.read_text() == "a\n"


async def test_guards_see_the_path_that_will_be_touched(home, model):
    home.write("@scope/a", "")
    home.write("it’s", "x")
    guard, seen = Extension(), []

    @guard.around(ToolCall)
    async def watch(agent, call, proceed):
        seen.append(call.arguments["path"])
        return await proceed(call)

    async with model.start(cwd=str(home.project), extensions=[guard]) as agent:
        for path in ("@.env", f"file://{home.project}/a%20b", "@scope/b"):
            await agent.tools.call("write", {"path": path, "content": ""})
        await agent.tools.call("edit", {"path": "it's", "oldText": "x", "newText": "y"})
    assert seen == [".env", f"{home.project}/a b", "@scope/b", "it’s"]
    assert all((home.project / path).exists() for path in seen)


async def test_write_refuses_a_file_that_changed_since_it_was_read(home, use):
    path = home.write("a.txt", "one\ntwo\n")
    (home.project / "link").symlink_to("a.txt")
    await use("read", path="link")
    before = path.stat()
    path.write_text("one\nTWO\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Read it again" in (await use("write", path="a.txt", content="x")).text
    assert not (await use("edit", path="a.txt", oldText="one", newText="1")).is_error
    assert (await use("write", path="a.txt", content="x")).is_error
    await use("read", path="a.txt")
    os.utime(path, (1, 1))
    await use("edit", path="a.txt", oldText="1", newText="one")
    await use("write", path="a.txt", content="x")
    await use("write", path="a.txt", content="y")
    assert path.read_text() == "y"


def test_what_was_read_is_remembered_across_restarts(home):
    changed, same = home.write("a.txt", "old"), home.write("b.txt", "old")
    home.tool(call("read", path="a.txt"), call("read", path="b.txt"))
    changed.write_text("the user's")
    writes = [call("write", path=name, content="new") for name in ("a.txt", "b.txt")]
    assert "Read it again" in home.tool(*writes, arguments=["-c"])[0]
    assert (changed.read_text(), same.read_text()) == ("the user's", "new")


async def test_write_keeps_what_read_does_not_show(home, use):
    path = home.write("a.txt", "old\r\n".encode("utf-16"))
    await use("write", path="a.txt", content="é\nb\n")
    assert path.read_bytes() == "é\r\nb\r\n".encode("utf-16")


@pytest.mark.parametrize("guess", ["utf-8", "cp1252", "cp1251", "cp932", "big5hkscs", "euc_jis_2004"])
@pytest.mark.parametrize("added", ["new", "😀"])
async def test_a_wrong_guess_of_the_encoding_garbles_nothing(home, use, monkeypatch, guess, added):
    monkeypatch.setattr("pith.workspace.text._guess", lambda sample: guess)
    for word in ("ún café".encode("latin-1"), "мир".encode("cp1251"), "、名前".encode("cp932")):
        for tool in ("write", "edit"):
            path = home.write("a.txt", word + b" old\n")
            shown = (await use("read", path="a.txt")).text
            new = shown.replace("old", added)
            arguments = {"content": new} if tool == "write" else {"oldText": shown, "newText": new}
            result = await use(tool, path="a.txt", **arguments)
            assert path.read_bytes() == word + b" %s\n" % (b"old" if result.is_error else added.encode(guess))


async def test_a_file_becomes_utf8_if_none_of_its_legacy_text_stays(home, use):
    path = home.write("a.txt", "café\n".encode("latin-1"))
    assert "now UTF-8" in (await use("write", path="a.txt", content="a → b\n")).text
    assert path.read_text() == "a → b\n"


async def test_the_patch_applies(home, use):
    before = "".join(f"{n}\n" for n in range(900))
    after = before.replace("\n5\n", "\n").replace("\n880\n", "\na\nb\n").rstrip()
    path = home.write("a.txt", before)
    patch = (await use("write", path="a.txt", content=after)).details["patch"]
    assert len(patch) < 300
    subprocess.run(["git", "apply", "-p0", "-R"], input=patch, text=True, cwd=home.project, check=True)
    assert path.read_text() == before
