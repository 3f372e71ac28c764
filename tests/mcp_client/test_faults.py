"""Servers that are missing, hang, crash or print junk. The `odd` fixture checks that no process is left."""

import json
import re
import signal
import subprocess
from pathlib import Path

from support.home import wait_for
from support.mcp import configure, script

from pith.testing import call

ECHO = call("mcp__odd__echo", n=1)
ECHOED = 'echo {"n": 1}'


def test_servers_that_cannot_start_each_say_why(home, odd):
    configure(
        home,
        absent={"command": "no-such-program --stdio"},
        unset=odd.entry({"TOKEN": "${NOT_SET}"}),
        nowhere=odd.entry(cwd="nowhere"),
        crashing=odd.entry({"ODD_START": "crash"}),
        hanging=odd.entry({"ODD_START": "hang"}, timeout=0.5),
        flooding=odd.entry({"ODD_START": "flood"}),
    )
    done = home.run("mcp", "list", "--json", check=False)
    errors = {server["name"]: server["error"] for server in json.loads(done.stdout)["servers"]}
    assert (done.returncode, done.stderr) == (1, "")
    assert re.search(r'no-such-program --stdio was not found.*"args"', errors["absent"])
    assert "$NOT_SET is not set" in errors["unset"]
    assert "nowhere does not exist" in errors["nowhere"]
    assert errors["crashing"] == "It exited with status 3.\nIts stderr ends: the disk caught fire"
    assert errors["hanging"] == "It gave no answer in 0.5 s."
    assert re.search(r"does not speak MCP.\n.*'not json'", errors["flooding"])


def test_a_missing_direct_server_warns_once_and_the_run_goes_on(home, model):
    configure(home, absent={"command": "no-such-program", "exposure": "direct"})
    model.script("one", "two")
    done = home.run("-p", "first", "second")
    assert done.stderr.count("no-such-program") == 1
    assert len(model.requests) == 2


def test_a_script_learns_why_a_server_failed(home):
    configure(home, absent={"command": "no-such-program"})
    called, looked_up = script(home, "await tools.mcp__absent__go()", 'return api("absent")')
    assert called.count('MCP server "absent" cannot start') == 1
    assert looked_up.count('MCP server "absent" cannot start') == 1


def test_a_crash_is_not_retried_and_the_next_call_restarts(home, odd):
    configure(home, odd=odd.entry(exposure="direct"))
    crashed, echoed = home.tool(call("mcp__odd__crash"), ECHO)
    assert crashed.startswith('MCP server "odd" exited with status 3.\nIts stderr ends: the disk caught fire')
    assert "was not repeated" in crashed
    assert (echoed, odd.calls(), odd.starts()) == (ECHOED, ["crash", "echo"], 2)


def test_a_hang_is_not_retried_and_the_next_call_restarts(home, odd):
    configure(home, odd=odd.entry({"ODD_STUBBORN": "1"}, exposure="direct", timeout=3))
    hung, echoed = home.tool(call("mcp__odd__hang"), ECHO)
    assert hung.startswith('MCP server "odd" gave no answer in 3 s.')
    assert (echoed, odd.calls(), odd.starts()) == (ECHOED, ["hang", "echo"], 2)


def test_progress_is_reported_and_outlasts_both_the_timeout_and_a_hung_neighbour(home, model, odd):
    configure(home, odd=odd.entry(timeout=3))
    code = """const all = await Promise.allSettled([tools.odd.hang(), tools.odd.slow({steps: 15})]);
      return all.map(one => one.status)"""
    model.script(call("codemode", code=code), "done")
    updates = [event for event in home.events("go") if event["type"] == "tool_execution_update"]
    assert model.requests[-1].texts("tool")[0].endswith('["rejected","fulfilled"]')
    assert updates[3]["partialResult"]["content"][0]["text"] == "3 working"


def test_stray_output_is_reported_once_and_does_no_harm(home, model, odd):
    configure(home, odd=odd.entry(exposure="direct"))
    model.script([call("mcp__odd__junk"), call("mcp__odd__junk"), ECHO], "done")
    done = home.run("-p", "go")
    assert model.requests[-1].texts("tool") == ["junk {}", "junk {}", ECHOED]
    assert done.stderr.count("\n") == 1
    assert "Listening on" in done.stderr
    assert "\x1b" not in done.stderr


def test_aborting_cancels_the_request_and_keeps_the_server(home, model, odd):
    configure(home, odd=odd.entry(exposure="direct"))
    model.script(call("mcp__odd__hang"), ECHO, "done")
    process = home.start("--mode", "rpc", stdin=subprocess.PIPE, bufsize=0)
    process.stdin.write(b'{"type": "prompt", "message": "go"}\n')
    wait_for(odd.calls)
    process.stdin.write(b'{"type": "abort"}\n')
    wait_for(lambda: any(note.get("method") == "notifications/cancelled" for note in odd.notes()))
    process.stdin.write(b'{"type": "prompt", "message": "again", "streamingBehavior": "followUp"}\n')
    wait_for(lambda: len(model.requests) == 3)
    process.communicate(timeout=30)
    assert (model.requests[-1].texts("tool")[-1], odd.starts()) == (ECHOED, 1)


def test_a_signal_takes_the_servers_with_it(home, model, odd):
    configure(home, odd=odd.entry({"ODD_STUBBORN": "1"}, exposure="direct"))
    model.script(call("mcp__odd__hang"))
    process = home.start("-p", "go")
    wait_for(odd.calls)
    process.send_signal(signal.SIGTERM)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert odd.survivors() == []


def test_results_of_every_shape(home, model, odd):
    odd.offer("refuse")
    configure(home, odd=odd.entry(exposure="direct"))
    refused, big, failed, empty, structured, sound, picture, invalid, surrogate = home.tool(
        call("mcp__odd__refuse"),
        call("mcp__odd__big", size=5_000_000),
        call("mcp__odd__fail"),
        call("mcp__odd__blocks", content=[]),
        call("mcp__odd__blocks", content=[], structuredContent={"a": None}),
        call("mcp__odd__blocks", content=[{"type": "audio", "data": "AAEC", "mimeType": "audio/mpeg"}]),
        call("mcp__odd__blocks", content=[{"type": "image", "data": "AAEC", "mimeType": "image/png"}]),
        call("mcp__odd__blocks", content=7),
        call("mcp__odd__surrogate"),
    )
    assert "error -32603: No." in refused
    assert len(refused) < 5000
    assert len(big) < 21_000
    assert re.match(r"STARTx+\n…\d+ chars truncated…\nx+END", big)
    assert Path(re.search(r"Full text: (.*)\]", big)[1]).stat().st_size == 5_000_008
    assert (failed, empty, structured) == ("It went wrong", "(no output)", '{"a":null}')
    assert Path(re.search(r"3 bytes: (.*\.mp3)\]", sound)[1]).read_bytes() == b"\0\1\2"
    assert "left out" in picture
    assert "sent an invalid answer: content" in invalid
    assert surrogate == "half \ufffd"
    assert [entry["message"]["isError"] for entry in home.entries()[-9:-7]] == [False, True]
