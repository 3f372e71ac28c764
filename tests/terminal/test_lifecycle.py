import re
import shlex
import signal
import subprocess

import pytest
from support.home import PITH, wait_for
from support.outside import program
from support.sshd import serve_ssh

from pith.testing import Reply

NUMBERED = "".join(f"Paragraph {n}: {'word ' * 12}\n\n" for n in range(40))
AFTER_SHELL_OUTPUT = f"seq -f 'shell %g.' 40; exec {shlex.quote(PITH)}"


def assert_whole(text):
    assert [text.count(f"shell {n}.") for n in range(1, 41)] == [1] * 40
    assert [text.count(f"Paragraph {n}:") for n in range(40)] == [1] * 40
    assert text.count("% of ") == text.count("draft") == 1


def test_resizing_keeps_every_line_on_a_terminal_that_does_not_rewrap(start, model):
    model.script(NUMBERED + "Finished")
    terminal = start("-c", AFTER_SHELL_OUTPUT, command="sh")
    terminal.submit("go")
    terminal.answered("Finished").type("draft")
    terminal.editing("draft")
    for columns, rows in ((50, 24), (120, 12), (40, 30)):
        painted = len(terminal.raw)
        terminal.resize(columns, rows)
        terminal.until(lambda: ("─" * columns).encode() in terminal.raw[painted:])  # noqa: B023
        assert_whole(terminal.text)


def test_resizing_in_tmux_keeps_every_line_once(home, model):
    def tmux(*words):
        command = [program("tmux"), "-u", "-S", "socket", "-f", "/dev/null", *map(str, words)]
        return subprocess.check_output(command, env=home.env, cwd=home.project, text=True)

    def screen():
        return tmux("capture-pane", "-p", "-S", "-")

    model.script(Reply(f"{NUMBERED}Unfinished {'word ' * 300}last", hang=True))
    tmux("new-session", "-d", "-x", 100, "-y", 30, AFTER_SHELL_OUTPUT)
    try:
        wait_for(lambda: "% of " in screen())
        tmux("send-keys", "go", "Enter", "draft " + "x" * 70)
        wait_for(lambda: "last" in screen())
        for columns, rows in ((45, 30), (120, 20), (50, 14), (70, 35)):
            tmux("resize-window", "-x", columns, "-y", rows)
            wait_for(lambda: "\n" + "─" * columns + "\n  " in screen() and screen().count("─") == columns)  # noqa: B023
            assert_whole(screen())
            assert screen().count("Unfinished") == 1
            assert re.sub(r"\s", "", screen()).count("word") == 40 * 12 + 300
    finally:
        tmux("kill-server")


def test_over_ssh(start, home, model, tmp_path):
    model.script(Reply("Partial 日本語", hang=True))
    variables = [f"{name}={value}" for name, value in home.env.items()]
    inherited = 'TERM="$TERM" SSH_CONNECTION="$SSH_CONNECTION"'
    remote = (
        f"cd {shlex.quote(str(home.project))} && exec env -i {inherited} {shlex.join([*variables, PITH])}"
    )
    terminal = start("-F", serve_ssh(home, tmp_path / "keys"), "-t", "far", remote, command=program("ssh"))
    terminal.submit("go")
    terminal.see("Partial 日本語").type("\x1b")
    terminal.answered("Stopped").resize(50, 24)
    terminal.until(lambda: ("─" * 50 + "\x1b").encode() in terminal.raw.rpartition(b"[?2026h")[2]).press(
        "ctrl+x"
    )
    assert b"\x1b]52;c;" in terminal.see("Copied").raw
    terminal.press("ctrl+d")
    assert terminal.finish() == 0
    assert terminal.text.count("Partial") == 1 and "To resume" in terminal.text


@pytest.mark.parametrize("keys", ["\x04", "\x03\x03", "/quit\r"])
def test_leaving_restores_the_terminal(start, keys):
    terminal = start()
    assert not terminal.restored
    terminal.type(keys)
    assert terminal.finish() == 0
    assert terminal.restored
    assert "% of " not in terminal.text and "To resume" not in terminal.text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_restores_the_terminal_and_keeps_the_session(start, home, model, number):
    model.script(Reply("Partial", hang=True))
    terminal = start("go").see("Partial")
    terminal.process.send_signal(number)
    assert terminal.finish() == 128 + number
    assert terminal.restored and "Partial" in terminal.text
    assert home.entries()[-1]["message"]["stopReason"] == "aborted"


def test_closing_the_window_ends_the_process(start):
    terminal = start()
    terminal.close()
    wait_for(lambda: terminal.process.poll() is not None)


def test_a_crash_in_painting_restores_the_terminal(start, home):
    sabotage = """
from pith.api import Extension
from pith.term import Screen
ext = Extension()
@ext.command
def crash(): Screen.paint = None
"""
    terminal = start("-e", home.write("crash.py", sabotage))
    terminal.submit("/crash")
    assert terminal.finish() == 1
    assert terminal.restored and "a bug in pith" in terminal.text


def test_a_failure_to_start_is_told_on_a_restored_terminal(start):
    terminal = start("--session", "nothing-like-it", ready=False)
    assert terminal.finish() == 1
    assert terminal.restored and "nothing-like-it" in terminal.text


def test_ctrl_z_gives_the_terminal_to_the_shell_and_fg_takes_it_back(start):
    terminal = start("--norc", "-i", command="bash", env={"PS1": "shell> "}, ready=False)
    terminal.see("shell>").submit(PITH)
    terminal.see("% of ").type("draft")
    terminal.editing("draft").press("ctrl+z")
    terminal.see("Stopped")
    assert terminal.raw.rfind(b"[<u") > terminal.raw.rfind(b"[>5u")
    terminal.submit("fg")
    terminal.editing("draft").press("ctrl+u", "ctrl+d")
    terminal.until(lambda: terminal.cursor_line == "shell>")


def test_ctrl_z_works_in_a_picker_too(start):
    terminal = start("--norc", "-i", command="bash", env={"PS1": "shell> "}, ready=False)
    terminal.see("shell>").submit(PITH)
    terminal.see("% of ").submit("/settings")
    terminal.see("cancel").press("ctrl+z")
    terminal.see("Stopped").submit("clear; fg")
    terminal.gone("Stopped").see("cancel").press("escape")
    terminal.gone("cancel").press("ctrl+d")
    terminal.until(lambda: terminal.cursor_line == "shell>")


def test_fullscreen_gets_a_notice(start):
    terminal = start("--tui-mode", "fullscreen")
    assert "no full-screen mode" in terminal.text and b"\x1b[?1049h" not in terminal.raw
