import json

import pytest
from support.session_files import USAGE, WHEN, Script, rows, said

from pith.session import OtherEntry, Session
from pith.types.errors import PithError
from pith.types.json import encode
from pith.types.messages import AssistantMessage, CustomMessage, SystemMessage, Text, ToolSpec, UserMessage


def test_every_entry_type_gives_the_documented_context(tmp_path):
    script = Script()
    script.add("model_change", provider="first", modelId="one")
    script.add("thinking_level_change", thinkingLevel="high")
    script.message("system", content="", sections={"old": "gone"})
    script.chat("summarised", "away")
    kept = script.user("kept")
    script.message("system", content="", sections={"old": "folded into the checkpoint"})
    result = script.tool("read", {"path": "a"}, "bulky")
    checkpoint = {"role": "system", "content": "checkpoint", "timestamp": 1}
    script.add(
        "compaction",
        summary="so far",
        firstKeptEntryId=kept,
        tokensBefore=9,
        systemMessage=checkpoint,
        usage=USAGE,
    )
    dropped = script.user("dropped")
    script.add("context_edit", targetId=dropped, replacement=None)
    script.add("context_edit", targetId=result, replacement={"content": "first edit"})
    script.add("context_edit", targetId=result, replacement={"content": "trimmed"})
    script.add("branch_summary", fromId="e1", summary="elsewhere")
    script.add("custom", customType="counter", data={"n": 1})
    script.add("custom_message", customType="note", content="injected", display=True)
    script.add("usage", kind="cache_warm", provider="p", model="m", usage=USAGE)
    script.add("label", targetId=kept, label="here")
    script.add("session_info", name="Everything")
    script.add("model_change", provider="second", modelId="two")
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        assert said(session) == ["checkpoint", "so far", "kept", "", "trimmed", "elsewhere", "injected"]
        context = session.context
        assert (context.model, context.thinking, context.measured_from) == (("second", "two"), "high", 5)
        assert context.prompt.text == "checkpoint"
        assert context.messages[4].content == [Text("trimmed")]
        assert (session.name, session.custom("counter")) == ("Everything", [{"n": 1}])
        assert session.labels()[kept].label == "here"
        stats = session.stats()
        assert (stats.user_messages, stats.tool_calls, stats.tool_results) == (3, 1, 1)
        assert (stats.usage.input, stats.usage.cost.total) == (400, 1.0)
        assert not any(isinstance(entry, OtherEntry) for entry in session.entries())
        assert session.warnings == []


def test_version_1_gets_ids_and_keeps_its_compaction(tmp_path):
    script = Script()
    script.chat("old", "older", "kept", "too")
    script.add("compaction", summary="so far", firstKeptEntryIndex=3, tokensBefore=5)
    script.message("hookMessage", customType="hook", content="from a hook", display=True)
    del script.rows[0]["version"]
    for row in script.rows[1:]:
        del row["id"], row["parentId"]
    path = script.save(tmp_path / "s.jsonl")
    with Session.open(path, writable=False) as session:
        assert said(session) == ["so far", "kept", "too", "from a hook"]
    assert rows(path) == script.rows
    with Session.open(path) as session:
        session.add_message(UserMessage("new"))
    with Session.open(path) as session:
        assert said(session) == ["so far", "kept", "too", "from a hook", "new"]
    assert rows(path)[0]["version"] == 3


def test_version_2_hook_messages_become_custom_ones(tmp_path):
    script = Script(version=2)
    script.user("hello")
    id = script.message("hookMessage", customType="hook", content="from a hook", display=False)
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        assert session.leaf_id == id
        assert isinstance(session.context.messages[-1], CustomMessage)


def test_unknown_entries_roles_blocks_and_fields_are_kept(tmp_path):
    script = Script()
    script.user("before")
    script.add("hologram", depth=[1, 2])
    script.message("narrator", content="not for the model")
    script.reply(
        {"type": "video", "url": "x"}, "after", stopReason="novel", usage=None, diagnostics=[{"a": 1}]
    )
    script.rows[1]["future"] = True
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        assert said(session) == ["before", "after"]
        assert json.loads(encode(session.raw_entries())) == script.rows[1:]
        assert json.loads(encode(session.raw_entries("e3"))) == script.rows[4:]
        with session.fork("/", str(tmp_path / "forks"), leaf_id=session.leaf_id) as fork:
            assert rows(fork.path)[1:] == script.rows[1:]
            assert fork.header.parent_session == session.path


def test_a_long_chain_becomes_json_without_recursion(tmp_path):
    script = Script()
    script.chat(*map(str, range(20_000)))
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        tree = bytes(session.raw_tree())
    assert tree.count(b'"children":[') == 20_000
    assert tree.endswith(b"[" + b"]}" * 20_000 + b"]")


def test_the_raw_tree_has_pis_shape(tmp_path):
    script = Script()
    root, first = script.chat("question", "one")
    script.leaf = root
    script.reply("two")
    script.add("label", targetId=first, label="better")
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        [node] = json.loads(encode(session.raw_tree()))
    assert node["children"][0] == {
        "entry": script.rows[2],
        "children": [],
        "label": "better",
        "labelTimestamp": WHEN,
    }
    assert node["children"][1]["children"][0]["entry"]["type"] == "label"


@pytest.mark.parametrize("text", ["a\u2028b\u2029c\x85d\re\x0b", "nul \0 byte", '"}\n{"type":"message"'])
def test_records_split_at_line_feeds_alone(tmp_path, text):
    with Session.create("/", str(tmp_path)) as session:
        session.add_message(UserMessage(text))
        session.add_message(AssistantMessage([Text(text)]))
    with Session.open(session.path) as session:
        assert (said(session), session.warnings) == ([text, text], [])


def test_half_a_surrogate_pair_from_javascript(tmp_path):
    script = Script()
    script.chat("cut \ud83d", "ok")
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        assert said(session) == ["cut \ufffd", "ok"]
        assert len(json.loads(encode(session.raw_entries()))) == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n  \n"),
        lambda data: data.rstrip(),
        lambda data: b"\n".join(
            json.dumps(json.loads(line), sort_keys=True).encode() for line in data.splitlines()
        ),
    ],
)
def test_a_file_that_went_through_an_editor(tmp_path, resave):
    script = Script()
    script.chat("one", "two", "three")
    path = script.save(tmp_path / "s.jsonl", [resave(b"".join(script.lines()))])
    with Session.open(path) as session:
        session.add_message(UserMessage("four"))
    with Session.open(path) as session:
        assert (session.id, said(session), session.warnings) == (
            "sample",
            ["one", "two", "three", "four"],
            [],
        )


def test_a_compaction_carries_the_prompt_and_keeps_message_objects():
    session = Session.create("/", None)
    session.add_message(SystemMessage(sections={"a": "one"}, tools_added=[ToolSpec("read", "", {})]))
    session.add_message(UserMessage("old"))
    kept = session.add_message(message := UserMessage("kept"))
    session.add_message(SystemMessage(sections={"a": "two"}))
    session.add_compaction("so far", kept.id, 10)
    assert (session.context.prompt.text, list(session.context.prompt.tools)) == ("two", ["read"])
    assert session.context.messages[2:] == [message]
    assert session.context.messages[2] is message
    entry = session.add_compaction("all of it", None, 10)
    assert (entry.first_kept_entry_id, said(session)) == (entry.id, ["", "all of it"])


def test_a_move_outlives_the_process(tmp_path):
    script = Script()
    _, answer, *_ = script.chat("one", "two", "three", "four")
    with Session.open(script.save(tmp_path / "s.jsonl")) as session:
        session.move(answer)
    with Session.open(session.path) as session:
        assert said(session) == ["one", "two"]


@pytest.mark.parametrize("id", ["", "../up", "-dash", "dot.", "a b", "é", "x" * 300])
def test_ids_that_would_not_make_a_file_name_are_refused(id):
    with pytest.raises(PithError, match="cannot be a session id"):
        Session.create("/", None, id=id)
