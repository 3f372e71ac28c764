import asyncio
import os
import re
import signal
import stat
import tracemalloc
from pathlib import Path

import pytest
from support.home import wait_for

from pith.api import BashExecutionUpdate, ToolExecutionUpdate
from pith.testing import call


def alive(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


async def test_output_and_exit_code(use):
    result = await use("bash", command="echo a; echo b >&2; exit 3")
    assert (result.text, result.is_error) == ("a\nb\n\nCommand exited with code 3", True)
    assert (
        result.structured_content.items() >= {"output": "a\nb\n", "exit_code": 3, "truncated": False}.items()
    )
    assert (await use("bash", command="true")).text == "(no output)"
    assert "code 137" in (await use("bash", command="kill -9 $$")).text


@pytest.mark.parametrize("padding", [0, 200_000, 3_000_000])
async def test_a_command_of_any_length_runs_with_stdin_at_its_end(use, padding):
    result = await use("bash", command=f"cat; read x || echo eof\n# {'é' * padding}\necho $((1+1)); exit 4")
    assert result.text == "eof\n2\n\nCommand exited with code 4"


async def test_escapes_are_cleaned(use):
    printed = r"\e[31mred\e[0m\0\n\e]0;title\a10%%\r50%%\r100%%\r\n\e]8;;x\e\\link\e]8;;\e\\\a\n"
    assert (await use("bash", command=f"printf '{printed}'")).text == "red\n100%\nlink\n"


@pytest.mark.parametrize(
    ("flood", "complete"),
    [
        ("seq 5000", True),
        ("seq 2000000", True),
        ("yes 日本語 | tr -d '\\n' | head -c 3000000", True),
        ("head -c 300000 /dev/zero | tr '\\0' '\\377'", False),
        ("yes 0123456789 | head -c 300000000", False),
    ],
)
async def test_long_output_gives_head_tail_and_a_private_log(use, flood, complete):
    command = f"echo first; {flood}; echo; echo last"
    tracemalloc.start()
    result = await use("bash", command=command)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000
    assert len(result.text.encode()) <= 50 * 1024 and result.text.count("\n") <= 2000
    log = Path(result.details["fullOutputPath"])
    assert str(log) in result.text
    for text in (result.text, log.read_text(), result.structured_content["output"]):
        assert text.startswith("first\n") and text.endswith("\nlast\n")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (log, log.parent)] == [0o600, 0o700]
    assert log.stat().st_size <= 17 << 20 and list(log.parent.iterdir()) == [log]
    if complete:
        assert (await use("bash", command=f"({command}) | cmp - {log}")).text == "(no output)"


async def test_logs_expire(use):
    old = (await use("bash", command="seq 5000")).details["fullOutputPath"]
    os.utime(old, (1, 1))
    await use("bash", command="seq 5000")
    assert not os.path.exists(old)


async def test_a_log_that_cannot_be_written_is_explained(home, use):
    home.write(home.agent_dir / "pith" / "logs", "in the way")
    result = await use("bash", command="seq 500000")
    assert "could not be saved" in result.text
    assert result.text.startswith("1\n2\n") and result.text.endswith("\n500000\n")


def test_the_default_timeout_is_a_setting_and_kills_the_group(home):
    home.settings(pith={"bash": {"timeout": 1}})
    killed, longer = home.tool(
        call("bash", command="sleep 100 & echo $!; wait"),
        call("bash", command="sleep 1.2; echo ok", timeout=60),
    )
    assert "larger timeout" in killed and longer == "ok\n"
    wait_for(lambda: not alive(int(killed.split()[0])))


def test_a_background_job_outlives_the_call_and_pith(home):
    server = "(until [ -e stop ]; do echo tick; sleep .02; done; echo bye; touch ended) & echo started"
    try:
        [text] = home.tool(call("bash", command=server))
        log = Path(re.search(r"/\S+\.log", text)[0])
        size = log.stat().st_size
        wait_for(lambda: log.stat().st_size > size)
    finally:
        home.write("stop", "")
    wait_for(lambda: log.read_text().endswith("tick\nbye\n"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_commands_die_with_pith(home, number):
    home.model.script(
        call("bash", command="trap '' TERM; timeout 100 sleep 100 & echo $! > p; mv p pid; wait")
    )
    process = home.start("-p", "go")
    wait_for((home.project / "pid").exists)
    process.send_signal(number)
    assert process.wait(30) != 0
    wait_for(lambda: not alive(int((home.project / "pid").read_text())))
    assert home.entries()[-1]["message"]["role"] == "toolResult"


def test_shell_settings_and_session_variables(home):
    home.write(home.path / "shell", '#!/bin/sh\necho custom; exec sh "$@"').chmod(0o755)
    home.settings(shellPath="~/shell", shellCommandPrefix="X=prefixed")
    command = 'echo $X $PI_PROVIDER/$PI_MODEL $PI_REASONING_LEVEL $PI_SESSION_ID "$PI_SESSION_FILE"'
    [text] = home.tool(call("bash", command=command))
    assert (
        text == f"custom\nprefixed scripted/model off {home.entries()[0]['id']} {home.session_files()[0]}\n"
    )
    home.settings(shellPath="/nowhere/bash")
    assert "shellPath" in home.tool(call("bash", command="true"))[0]


async def test_an_unfinished_line_shows_while_the_command_runs(home, agent, use):
    def on_event(event):
        if isinstance(event, ToolExecutionUpdate) and event.partial_result.text == "one\nwaiting":
            home.write("seen", "")

    agent.hooks.listen(on_event)
    command = "echo one; sleep .02; printf waiting; until [ -e seen ]; do sleep .01; done"
    assert (await use("bash", command=command, timeout=30)).text == "one\nwaiting"


async def test_the_users_own_command_streams_and_joins_the_conversation(agent):
    updates = []
    agent.hooks.listen(lambda event: isinstance(event, BashExecutionUpdate) and updates.append(event))
    command = "printf a; sleep .05; echo b$PI_SESSION_ID; seq 100000; exit 2"
    message = await agent.commands.call("bash", command=command, exclude_from_context=True, id="7")
    assert "".join(update.delta for update in updates) == Path(message.full_output_path).read_text()
    assert {update.id for update in updates} == {"7"}
    assert message.output.startswith("ab\n1\n")
    assert (message.exit_code, message.truncated, message.exclude_from_context) == (2, True, True)
    assert agent.session.branch()[-1].message == message


async def test_a_flood_of_the_users_streams_only_its_start_and_end(agent):
    deltas = []
    agent.hooks.listen(lambda event: isinstance(event, BashExecutionUpdate) and deltas.append(event.delta))
    message = await agent.commands.call("bash", command="echo first; yes | head -c 50000000; echo last")
    streamed = "".join(deltas)
    assert len(streamed) < 17 << 20
    for text in (streamed, message.output):
        assert text.startswith("first\n") and text.endswith("\nlast\n")


async def test_a_cancelled_command_of_the_users_is_kept(agent):
    task = asyncio.create_task(agent.commands.call("bash", command="echo $$; sleep 100"))
    agent.hooks.listen(lambda event: isinstance(event, BashExecutionUpdate) and task.cancel())
    message = await task
    assert (message.cancelled, message.exit_code) == (True, None)
    assert not alive(int(message.output))
    assert agent.session.context.messages[-1] == message
