import io
import itertools
import os
import signal
import subprocess
import termios

import pytest
from PIL import Image
from support.home import json_lines, wait_for

from pith.testing import Failure, Reply, call


def test_a_model_repairs_code_and_checks_it(home):
    home.write("add.sh", "echo $(($1 - $2))\n")
    home.model.script(
        call("read", path="add.sh"),
        call("edit", path="add.sh", edits=[{"oldText": "$1 - $2", "newText": "$1 + $2"}]),
        call("bash", command="sh add.sh 2 3"),
        lambda request: f"It prints {request.texts('tool')[-1].strip()}",
    )
    assert home.run("-p", "fix it").stdout == "It prints 5\n"


def test_stdin_and_files_join_the_first_prompt(home):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "png")
    home.write("notes.txt", "\ufeffcafé\r\n".encode("utf-16-le"))
    home.write("shot.png", picture.getvalue())
    home.model.script("one", "two")
    done = home.run("-p", "@notes.txt", "@shot.png", "first", "second", stdin="piped\n")
    first, second = home.model.requests[-1].texts("user")
    assert first.startswith(f'piped\n<file name="{home.project}/notes.txt">\ncafé\n</file>')
    assert (first.strip().endswith("first"), second, done.stdout) == (True, "second", "two\n")
    assert b"data:image/png;base64," in home.model.requests[0].raw


def test_a_silent_pipe_is_pointed_out(home):
    home.model.script("ok")
    process = home.start("-p", "hi", stdin=subprocess.PIPE)
    assert b"Waiting for standard input" in process.stderr.readline()
    assert process.communicate(b"")[0] == b"ok\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--modle", "x"], "or --model?"),
        (["-z"], "unknown option -z"),
        (["--thinking", "hard"], "invalid choice"),
        (["--max-turns", "0"], "above 0"),
        (["--max-cost", "nan"], "above 0"),
        (["--tools", "read,+grep"], "not both"),
        (["--fork", "x", "-c"], "cannot be combined"),
        (["--session-id", "../x"], "cannot be a session id"),
        (["--name", " "], "--name: it cannot be empty"),
        (["--session", ""], "--session: it cannot be empty"),
        (["-e", "--", "x"], "-e needs a value"),
        (["--provider", "scripted"], "needs --model"),
        (["@absent.txt"], "absent.txt: No such file"),
        (["@/dev/zero"], "not a regular file"),
        (["-e", "absent.py"], "absent.py"),
    ],
)
def test_bad_arguments_name_the_cause(home, arguments, cause):
    done = home.run("-p", "hi", *arguments, check=False)
    assert (done.returncode != 0, home.model.requests) == (True, [])
    assert cause in done.stderr


@pytest.mark.parametrize("mode", ["text", "json"])
def test_a_failure_on_an_early_prompt_fails_the_process(home, mode):
    home.model.script(Failure(401, "Incorrect API key"), "never")
    done = home.run("--mode", mode, "-p", "one", "two", check=False)
    assert (done.returncode, len(home.model.requests)) == (1, 1)
    assert "Incorrect API key" in done.stderr


def test_a_cut_off_answer_is_printed_but_fails(home):
    home.model.script(Reply("The first half", finish="length"))
    done = home.run("-p", "hi", check=False)
    assert (done.returncode, done.stdout) == (1, "The first half\n")


@pytest.mark.parametrize(("limit", "turns"), [(["--max-turns", "3"], 3), (["--max-cost", "1.5"], 2)])
def test_a_limit_ends_the_run_with_every_call_answered(home, limit, turns):
    home.configure_model(cost={"input": 1, "output": 0, "cacheRead": 0, "cacheWrite": 0}, contextWindow=10**7)
    home.model.otherwise = Reply(calls=[call("bash", command="true")], usage={"prompt_tokens": 10**6})
    done = home.run("-p", "go", *limit, check=False)
    assert (done.returncode, len(home.model.requests)) == (1, turns)
    assert limit[0] in done.stderr
    assert [entry for entry in home.entries() if "message" in entry][-1]["message"]["role"] == "toolResult"


@pytest.mark.parametrize(
    ("arguments", "settings", "tools"),
    [
        ([], None, "read bash edit write"),
        (["--tools", "read,grep"], ["+ls"], "read grep"),
        (["--tools", "-bash,+find"], ["+ls"], "read edit write find ls"),
        (["-xt", "wr*,edit"], None, "read bash"),
        (["--no-tools"], None, ""),
        (["-nbt"], ["+ls"], ""),
        ([], [], ""),
        ([], ["read", "+grep"], "read grep"),
    ],
)
def test_tool_selection(home, arguments, settings, tools):
    home.settings(**{} if settings is None else {"defaultTools": settings})
    home.model.script("ok")
    home.run("-p", "hi", *arguments)
    assert set(home.model.requests[0].tools) == set(tools.split())


def test_a_tool_that_is_off_cannot_be_called(home):
    (result,) = home.tool(call("bash", command="touch ran"), arguments=["--tools", "read"])
    assert "not available" in result
    assert not (home.project / "ran").exists()


def test_the_system_prompt_can_be_replaced_and_added_to(home):
    home.write(home.agent_dir / "APPEND_SYSTEM.md", "\ufeffGlobal addition\r\n")
    home.write(".pi/SYSTEM.md", "Project prompt")
    home.write("more.md", "From a file")
    home.model.otherwise = "ok"
    home.run("-p", "hi")
    home.run("-p", "hi", "--approve")
    home.run("-p", "hi", "--system-prompt", "Given", "--append-system-prompt", "more.md")
    default, project, given = (request.texts("system")[0] for request in home.model.requests)
    assert "Project prompt" not in default
    assert os.path.isfile(next(word for word in default.split() if word.endswith("index.md")))
    assert project.startswith("Project prompt\n\nGlobal addition")
    assert given.startswith("Given\n\nFrom a file")


def test_each_request_extends_the_one_before_across_restarts(home):
    home.write("AGENTS.md", "Old rule")
    home.model.script(call("bash", command="echo é"), "one", "two", "three")
    home.run("-p", "first")
    home.run("-c", "-p", "second")
    home.write("AGENTS.md", "New rule")
    home.run("-c", "-p", "third")
    requests = home.model.requests
    for earlier, later in itertools.pairwise(requests):
        assert later.messages[: len(earlier.messages)] == earlier.messages
        assert later.body["tools"] == earlier.body["tools"]
    assert b"New rule" in requests[-1].raw


def test_json_mode_has_the_events_of_the_real_pi(home):
    def shapes(run):
        home.model.script(Reply("Looking", [call("read", path="a")], thinking="Hm"), "done")
        events = json_lines(run("--mode", "json", "--no-session", "go").stdout)
        return [
            (event["type"], sorted(event), event.get("message", {}).get("role"))
            for event in events
            if event["type"] != "message_update"
        ], {(step["type"], *sorted(step)) for event in events if (step := event.get("assistantMessageEvent"))}

    home.write("a", "text")
    assert shapes(home.run) == shapes(home.pi)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_running_commands_and_keeps_the_session_valid(home, number):
    home.model.script(
        [
            call("bash", command="echo so far; sleep 0.5; sleep 100 & echo $! > pid; wait"),
            call("bash", command="true"),
        ]
    )
    process = home.start("-p", "go")
    pid = wait_for(lambda: (home.project / "pid").exists() and (home.project / "pid").read_text().strip())
    process.send_signal(number)
    assert process.wait(20) == 128 + number
    wait_for(
        lambda: subprocess.run(["ps", "-o", "stat=", pid], capture_output=True).stdout[:1] in (b"", b"Z")
    )
    roles = [entry["message"]["role"] for entry in home.entries() if "message" in entry]
    assert roles[-3:] == ["assistant", "toolResult", "toolResult"]
    assert "so far\\n\\n\\nAborted" in home.session_files()[0].read_text()


def test_after_kill_9_finished_results_stay_and_the_rest_are_marked(home):
    home.model.script(
        [call("bash", command="echo finished"), call("bash", command="touch began; sleep 2")], "ok"
    )
    process = home.start("-p", "go")
    wait_for((home.project / "began").exists)
    process.kill()
    process.wait()
    home.run("-c", "-p", "carry on")
    finished, interrupted = home.model.requests[-1].texts("tool")
    assert "finished" in finished
    assert "may or may not have run" in interrupted


def test_ctrl_c_at_a_key_prompt_saves_nothing_and_restores_echo(home):
    master, slave = os.openpty()
    process = home.start("auth", "login", "xai", stdin=slave)
    wait_for(lambda: not termios.tcgetattr(slave)[3] & termios.ECHO)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert termios.tcgetattr(slave)[3] & termios.ECHO
    assert not (home.agent_dir / "auth.json").exists()
    os.close(master)
    os.close(slave)


def test_a_signal_ends_a_run_whose_reader_has_stalled(home):
    home.model.script(Reply("word " * 50_000, chunk=5))
    process = home.start("--mode", "json", "go")
    while b"text_delta" not in process.stdout.readline():
        pass
    process.terminate()
    assert process.wait(30) in (128 + signal.SIGTERM, -signal.SIGALRM)


def test_an_id_from_another_folder_is_not_resumed_unasked(home, tmp_path):
    home.model.script("one", "two")
    home.run("-p", "hi", "--session-id", "far-away", cwd=tmp_path)
    refused = home.run("-p", "delete the build folder", "--session", "far", check=False)
    assert refused.returncode == 1
    assert f"belongs to {tmp_path}" in refused.stderr and "--fork" in refused.stderr
    assert home.run("-p", "hi", "--session", home.session_files()[0]).stdout == "two\n"


def test_exclusions_add_up(home):
    home.model.script("ok")
    home.run("-p", "hi", "-xt", "write,edit", "-xt", "bash")
    assert home.model.requests[0].tools == ["read"]
