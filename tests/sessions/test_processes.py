"""Real processes: pith killed, two at once, and the real Pi on the same files."""

import random
import time

import pytest
from support.home import json_lines, wait_for
from support.session_files import Script

import pith
from pith.api import CustomMessage, Usage, UserMessage
from pith.session import Session
from pith.testing import Reply, call

PI = ("--provider", "scripted", "--model", "model")


def prompts(request):
    """Without the notes by which each program changes the other's system prompt to its own."""
    return [text for text in request.texts("user") if not text.startswith("<")]


def test_pi_and_pith_take_turns_on_one_session(home):
    home.write("a.txt", "alpha")
    home.model.script(
        call("read", path="a.txt"), "one", call("bash", command="echo beta"), "two", "three", "four"
    )
    home.run("-p", "first")
    home.pi(*PI, "-c", "-p", "second")
    home.run("-c", "-p", "third")
    home.pi(*PI, "-c", "-p", "fourth")
    assert len(home.session_files()) == 1
    for request, count in zip(home.model.requests[-2:], (3, 4), strict=True):
        assert prompts(request) == ["first", "second", "third", "fourth"][:count]
        assert [text.strip() for text in request.texts("tool")] == ["alpha", "beta"]


def test_pith_continues_what_pi_began(home):
    home.model.script("one", "two")
    home.pi(*PI, "-p", "first", "--name", "From Pi")
    assert "From Pi" in home.run("-c", "-p", "/name", "second").stdout
    assert home.model.requests[-1].texts("assistant") == ["one"]


def test_pi_builds_the_same_context_from_every_entry_that_pith_writes(home):
    home.model.otherwise = "ok"
    home.run("-p", "summarised", "kept", "edited", "dropped", "abandoned")
    with Session.open(str(home.session_files()[0])) as session:
        context = session.context
        _, kept, edited, dropped, abandoned = (
            id
            for id, m in zip(context.entry_ids, context.messages, strict=True)
            if isinstance(m, UserMessage)
        )
        session.move(session.get(abandoned).parent_id)
        session.add_branch_summary("BRANCH", abandoned)
        session.add_compaction("SUMMARY", kept, 100)
        session.add_context_edits({edited: "replacement", dropped: None})
        session.add_message(CustomMessage("note", "injected"))
        session.add_custom("state", {"a": 1})
        session.add_usage("warm", "scripted", "model", Usage())
        session.set_label(kept, "label")
        session.set_name("name")
    words = [
        "summarised",
        "SUMMARY",
        "kept",
        "edited",
        "replacement",
        "dropped",
        "abandoned",
        "BRANCH",
        "injected",
    ]
    for run in (lambda *flags: home.pi(*PI, *flags), home.run):
        run("--fork", session.path, "-p", "go")
        sent = "\n".join(home.model.requests[-1].texts("user"))
        assert [word for word in words if word in sent] == [
            "SUMMARY",
            "kept",
            "replacement",
            "BRANCH",
            "injected",
        ]


def test_pi_reads_an_old_file_that_pith_upgraded(home):
    script = Script(home.project, version=1)
    script.chat("old", "older", "kept", "too")
    script.add("compaction", summary="SUMMARY", firstKeptEntryIndex=3, tokensBefore=5)
    for row in script.rows[1:]:
        del row["id"], row["parentId"]
    ours, theirs = (script.save(home.project / name) for name in ("ours.jsonl", "theirs.jsonl"))
    Session.open(ours).close()
    home.model.otherwise = "ok"
    for path in (ours, theirs):
        home.pi(*PI, "--session", path, "-p", "go")
    upgraded, original = home.model.requests
    assert upgraded.texts("user") == original.texts("user")
    assert upgraded.texts("user")[1:] == ["kept", "go"]


async def test_pi_appends_while_pith_has_the_session_open(home):
    home.model.otherwise = "ok"
    async with pith.start("scripted/model", cwd=home.project, agent_dir=home.agent_dir) as agent:
        await agent.prompt("ours")
        home.pi(*PI, "-c", "-p", "theirs")
        await agent.prompt("ours again")
    home.run("-c", "-p", "later")
    assert prompts(home.model.requests[-1]) == ["ours", "theirs", "ours again", "later"]


def test_a_second_pith_is_told_and_can_fork(home):
    home.model.script(Reply("thinking", hang=True), "forked")
    home.start("-p", "first")
    wait_for(lambda: home.model.requests)
    assert "open in another pith" in home.run("-c", "-p", "second", check=False).stderr
    assert home.run("--fork", home.session_files()[0], "-p", "second").stdout == "forked\n"


def test_a_kill_in_a_batch_keeps_the_finished_results(home):
    commands = ["echo finished", "kill -9 $PPID", "echo never"]
    home.model.script([call("bash", command=command) for command in commands], "ok")
    assert home.run("-p", "go", check=False).returncode == -9
    home.run("-c", "-p", "go on")
    finished, *others = home.model.requests[-1].texts("tool")
    assert finished.strip() == "finished"
    assert len(others) == 2 and all("nterrupted" in text for text in others)


@pytest.mark.parametrize("seed", range(4))
def test_killed_at_random_moments_pith_resumes_with_every_finished_entry(home, seed):
    chance = random.Random(seed)
    home.configure_model(contextWindow=100_000_000)
    home.write("big.txt", "a line of text\n" * 300)
    home.model.otherwise = Reply(
        "working", [call("read", path="big.txt"), call("bash", command="echo hi")], chunk=3
    )
    saved, reported = [], []
    for life in range(8):
        with open(home.path / "events", "wb+") as events:
            requests = len(home.model.requests)
            process = home.start("-c", "--mode", "json", f"life {life}", stdout=events)
            if life % 4 != 3:  # every fourth dies while starting
                wait_for(lambda seen=requests: len(home.model.requests) > seen)
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
            assert process.wait() == -9, process.stderr.read()
            events.seek(0)
            whole = events.read().rpartition(b"\n")[0].decode()
        reported += [event["message"] for event in json_lines(whole) if event["type"] == "message_end"]
        [path] = home.session_files()
        with Session.open(str(path)) as session:
            now = [bytes(raw) for raw in session.raw_entries()]
            assert now[: len(saved)] == saved
            assert len(session.branch()) == len(now)
            saved = now
    stored = iter(row.get("message") for row in json_lines(b"\n".join(saved).decode()))
    assert len(reported) > 8 and all(message in stored for message in reported)

    home.model.otherwise = "done"
    assert home.run("-c", "-p", "finish").stdout == "done\n"
    messages = home.model.requests[-1].messages
    calls = [each["id"] for message in messages for each in message.get("tool_calls", ())]
    assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert len(calls) >= sum(message["role"] == "toolResult" for message in reported)
