import asyncio
import base64
import io
import signal
import subprocess

import acp
import pytest
from PIL import Image
from support.home import json_lines
from support.mcp import is_running

from pith.testing import Failure, Reply, call


async def test_text_and_thinking_stream_before_the_answer(connect, home):
    home.configure_model(cost={"input": 1e6, "output": 0, "cacheRead": 0, "cacheWrite": 0})
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    home.model.script(Reply("Hello, wörld", thinking="Be kind", chunk=3, usage=usage))
    editor = await connect()
    assert await editor.say("hi") == "end_turn"
    assert (editor.text("agent_thought_chunk"), editor.text()) == ("Be kind", "Hello, wörld")
    assert len(editor.updates("agent_message_chunk")) == 4
    assert editor.received[-1]["result"] == {"stopReason": "end_turn"}
    assert editor.updates("usage_update")[-1].items() >= {"used": 10}.items()
    assert editor.updates("usage_update")[-1]["cost"] == {"amount": 7, "currency": "USD"}


async def test_tool_calls_have_kinds_locations_and_diffs(connect, home):
    old = home.write("old.txt", "".join(f"line {n}\n" for n in range(1, 30)) + "end")
    edits = [{"oldText": "line 2\n", "newText": "-- two\n"}, {"oldText": "end", "newText": "fin"}]
    home.model.script(
        call("read", path="old.txt", offset=3, limit=1),
        call("edit", path="old.txt", edits=edits),
        call("write", path="new.txt", content="fresh\n"),
        call("bash", command="echo '```'; exit 3"),
        "done",
    )
    editor = await connect()
    await editor.say("go")
    read, edit, write, bash = calls = editor.calls()
    assert [each["kind"] for each in calls] == ["read", "edit", "edit", "execute"]
    assert [each["status"] for each in calls] == ["completed"] * 3 + ["failed"]
    assert (read["title"], read["locations"]) == ("read old.txt", [{"path": str(old), "line": 3}])
    assert edit["locations"] == [{"path": str(old), "line": 2}]
    first, last = edit["content"]
    assert first["oldText"].startswith("line 1\nline 2\n") and first["newText"].startswith("line 1\n-- two\n")
    assert last["oldText"].endswith("line 29\nend") and old.read_text().endswith(last["newText"])
    new = str(home.project / "new.txt")
    assert write["content"] == [{"type": "diff", "path": new, "oldText": None, "newText": "fresh\n"}]
    assert bash["content"][0]["content"]["text"].startswith("````\n```\n")


async def test_malformed_calls_fail_without_ending_the_run(connect, home):
    home.model.script(
        [call("read", path=5, offset="x"), call("write", path="a\0b", content=""), call("?")], "ok"
    )
    editor = await connect()
    assert await editor.say("go") == "end_turn"
    assert [each["status"] for each in editor.calls()] == ["failed"] * 3


async def test_a_selection_a_link_and_an_image_reach_the_model(connect, home):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    home.model.script("seen")
    editor = await connect()
    await editor.say(
        "Compare ",
        {
            "type": "resource",
            "resource": {"uri": "file:///src/my%20app.py?symbol=f#L2:3", "text": "unsaved = 1\n"},
        },
        "with",
        {"type": "resource_link", "name": "b.py", "uri": "file:///src/b.py"},
        {"type": "image", "data": base64.b64encode(picture.getvalue()).decode(), "mimeType": "image/png"},
    )
    text, image = home.model.requests[0].messages[-1]["content"]
    assert text["text"] == (
        'Compare /src/my app.py#L2:3 with /src/b.py\n<file name="/src/my app.py#L2:3">\nunsaved = 1\n</file>'
    )
    assert image["image_url"]["url"].startswith("data:image/png;base64,")


async def test_failures_are_named_and_the_session_goes_on(connect, home):
    home.model.script(Failure(400, "No such luck"), Failure(401, "Bad key"), Reply("cut", finish="length"))
    editor = await connect()
    for block, cause, code in [
        ("", "The prompt is empty", -32603),
        ({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}, "cannot hold audio", -32603),
        ({"type": "image", "data": "A", "mimeType": "image/png"}, "not valid base64", -32603),
        ("/halp", "Did you mean /help", -32603),
        ("/new", "the editor's own threads", -32603),
        ("one", "No such luck", -32603),
        ("two", "Bad key", -32000),
    ]:
        with pytest.raises(acp.RequestError, match=cause) as raised:
            await editor.say(block)
        assert raised.value.code == code
    assert await editor.say("three") == "max_tokens"


async def start_sleeper(editor, home):
    home.model.script(call("bash", command="echo $$ >pid; echo started; exec sleep 600"))
    prompt = asyncio.create_task(editor.say("go"))
    await editor.until(lambda: any("started" in str(each.get("content")) for each in editor.calls()))
    return prompt, int((home.project / "pid").read_text())


async def test_cancelling_stops_a_command_and_a_stream(connect, home):
    editor = await connect()
    prompt, pid = await start_sleeper(editor, home)
    await editor.agent.cancel(editor.id)
    assert await prompt == "cancelled"
    assert editor.calls()[0]["status"] == "failed" and not is_running(pid)

    home.model.script(Reply("half", hang=True), "whole")
    prompt = asyncio.create_task(editor.say("again"))
    await editor.until(editor.text)
    await editor.agent.cancel(editor.id)
    assert (await prompt, await editor.say("once more")) == ("cancelled", "end_turn")


@pytest.mark.parametrize("status", [0, 143])
async def test_a_hang_up_or_signal_leaves_no_command_running(connect, home, status):
    editor = await connect()
    prompt, pid = await start_sleeper(editor, home)
    editor.process.send_signal(signal.SIGTERM) if status else editor.process.stdin.close()
    await asyncio.gather(prompt, return_exceptions=True)
    assert await editor.process.wait() == status and not is_running(pid)
    assert home.entries()[-1]["message"]["role"] == "toolResult"


async def test_commands_are_listed_and_run(connect, home):
    editor = await connect()
    home.write(home.agent_dir / "prompts" / "greet.md", "Greet $1")
    home.model.script("Hello")
    for text in ("/reload", "/greet Ada", "/name Greetings", "/bash echo from-the-shell"):
        assert await editor.say(text) == "end_turn"
    before, after = (
        {c["name"] for c in u["availableCommands"]} for u in editor.updates("available_commands_update")
    )
    assert after - before == {"greet"} and "undo" in before and "resume" not in before
    assert home.model.requests[0].texts("user") == ["Greet Ada"]
    assert editor.updates("session_info_update")[-1]["title"] == "Greetings"
    assert "from-the-shell" in editor.text()


def test_only_the_protocol_is_on_stdout_and_bad_lines_are_answered(home):
    home.write(
        home.agent_dir / "extensions" / "loud.py",
        "from pith.api import Extension\next = Extension()\nprint('noise')",
    )
    process = home.start("--mode", "acp", stdin=subprocess.PIPE)
    process.stdin.write(b'{oops\n\n[]\n{"jsonrpc":"2.0","id":1,"method":"session/new","params":')
    process.stdin.write(b'{"cwd":"%s","mcpServers":[]}}\n' % bytes(home.project))
    process.stdin.flush()
    first = json_lines(b"".join(process.stdout.readline() for _ in range(4)).decode())
    assert [record["error"]["code"] for record in first[:2]] == [-32700, -32600]
    assert first[2]["result"]["sessionId"] == first[3]["params"]["sessionId"]
    assert process.communicate()[1] == b"noise\n"
