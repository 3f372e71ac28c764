import io
import time

import pytest
from PIL import Image

from pith.testing import Failure, Reply, call

HOSTILE = "\x1b[2J\x1b[3J\x1b]0;owned\x07\x1b]52;c;eA==\x07\x1b[8m\x9b2J\x1b[?1049h"


def held(name):
    """A command that runs until the file appears."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def test_a_long_streamed_answer_reaches_scrollback_once_and_in_order(start, model):
    code = "".join(f"n{n} = {n}\n" for n in range(60, 120))
    items = "".join(f"- n{n} item\n" for n in range(120, 160))
    prose = "".join(f"n{n} **bold** words\n\n" for n in range(60))
    model.script(Reply(f"{prose}```python\n{code}```\n\n{items}\nThe end", chunk=9, delay=0.002))
    terminal = start()
    terminal.submit("go")
    terminal.answered("The end")
    words = [word for word in terminal.text.split() if word[0] == "n" and word[1:].isdigit()]
    assert words == [f"n{n}" for n in range(160)]
    assert "**" not in terminal.text and "```" not in terminal.text
    assert terminal.rows[terminal.lines.index("    n119 = 119")][11].fg == "brown"
    assert b"\x1b[2J" not in terminal.raw and b"\x1b[3J" not in terminal.raw


def test_a_command_shows_its_tail_and_a_timer_while_it_runs(start, home, model):
    model.script(call("bash", command=f"seq 101 130; {held('go')}"), "Finished")
    terminal = start()
    terminal.submit("run")
    terminal.see("│ 130").see("done · 1s")
    assert "25 earlier lines" in terminal.text and "│ 125" not in terminal.text
    home.write("go", "")
    terminal.answered("Finished")
    assert terminal.text.count("│ 130") == 1


def test_ctrl_o_unfolds_in_place_and_folds_again(start, model):
    model.script(call("bash", command="seq 101 112"), "Finished")
    terminal = start(rows=40)
    terminal.submit("run")
    folded = terminal.answered("Finished").text
    terminal.press("ctrl+o")
    assert terminal.see("│ 101").text.count("│ 112") == 1
    terminal.press("ctrl+o", "left")
    terminal.gone("│ 101").press("left")
    terminal.until(lambda: terminal.text == folded)


def test_ctrl_o_prints_again_what_has_scrolled_away(start, model):
    model.script(call("bash", command="seq 101 150"), "words\n\n" * 30 + "Finished")
    terminal = start()
    terminal.submit("run")
    terminal.answered("Finished").press("ctrl+o")
    assert terminal.see("│ 101").text.count("Finished") == 1


def test_what_is_in_scrollback_in_full_is_not_printed_again(start, model):
    thinking = "Pondering\n\n" + "more\n\n" * 30
    model.script(
        Reply(calls=[call("bash", command="seq 101 150")], thinking=thinking), "words\n\n" * 30 + "End"
    )
    terminal = start()
    terminal.submit("run")
    terminal.answered("End").press("ctrl+o")
    terminal.see("│ 101").press("ctrl+o", "ctrl+o", "ctrl+t", "ctrl+t")
    terminal.see("Thinking is shown in full")
    assert terminal.text.count("│ 101") == terminal.text.count("Pondering") == 1


def test_a_block_says_what_happened_without_the_words_meant_for_the_model(start, home, model):
    home.write("a.txt", "x\n" * 50)
    calls = [
        call("read", path="a.txt", limit=5),
        call("grep", pattern="absent"),
        call("bash", command=r"printf 'a\tb\nlonger\tc'; exit 3", timeout=30),
        call("bash", command="seq 5000"),
        call("codemode", code="return 6 * 7"),
    ]
    model.script(calls, "Finished")
    terminal = start("--tools", "+grep,+codemode", columns=100)
    terminal.submit("go")
    text = terminal.answered("Finished").text
    assert "✓ read a.txt · limit=5 · 5 lines" in text and "✓ grep absent · no matches found" in text
    assert "exit 3 · timeout=30 · exit 3" in text and "│ a       b\n  │ longer  c\n" in text
    assert "│ 5000\n  │ Full output: ~/.pi/" in text and "│ return 6 * 7\n  │ 42\n" in text


def test_waiting_for_approval_is_not_timed(start, model):
    model.script(call("bash", command="touch a"), "Finished")
    terminal = start("--ask")
    terminal.submit("go")
    terminal.see("Allow bash?")
    time.sleep(1.1)
    terminal.press("escape")
    assert "✗ bash touch a" in terminal.answered("Finished").lines


def test_the_markdown_settings_apply(start, home, model):
    home.settings(markdown={"codeBlockIndent": "| ", "showLinkUrls": True})
    model.script("```\ncode\n```\n\n[docs](https://example.org) End")
    terminal = start(env={"PI_HYPERLINKS": "1"})
    terminal.submit("go")
    assert "  | code" in terminal.answered("End").lines and "(https://example.org)" in terminal.text


def test_an_edit_shows_the_changed_word(start, home, model):
    home.write("a.py", "total = price * count\n")
    model.script(call("edit", path="a.py", edits=[{"oldText": "price", "newText": "cost"}]), "Finished")
    terminal = start()
    terminal.submit("edit")
    assert "✓ edit a.py · +1 -1" in terminal.answered("Finished").lines
    assert terminal.cell_at("cost").reverse and not terminal.cell_at("count").reverse


def test_a_long_write_stays_one_compact_block(start, home, model):
    content = "".join(f"line_{n} = {n}\n" for n in range(300))
    model.script(
        Reply(calls=[call("write", path="big.py", content=content)], chunk=40, delay=0.002), "Finished"
    )
    terminal = start()
    terminal.submit("write")
    terminal.answered("Finished")
    assert terminal.text.count("write big.py · 300 lines") == 1
    assert terminal.text.count("line_") == 8


def test_thinking_can_be_hidden(start, model):
    model.script(Reply("Answer", thinking="Pondering deeply"))
    terminal = start()
    terminal.submit("go")
    assert terminal.answered("Answer").cell_at("Pondering").italics
    terminal.press("ctrl+t")
    assert "Thinking…" in terminal.gone("Pondering").text


def test_escapes_from_the_model_tools_and_file_names_never_reach_the_terminal(start, home, model):
    home.write(f"evil{HOSTILE}.txt", f"inside{HOSTILE}")
    calls = [call("read", path=f"evil{HOSTILE}.txt"), call("bash", command=f"cat evil* # {HOSTILE}")]
    model.script(
        Reply(f"a{HOSTILE}b", calls, thinking=HOSTILE, chunk=3, delay=0.002), Failure(400, HOSTILE + "no")
    )
    terminal = start()
    terminal.press("ctrl+o")
    terminal.submit("go")
    terminal.answered("✗").type("@evil")
    terminal.see("› evil").press("enter")
    terminal.paste(HOSTILE + "pasted")
    terminal.see("pasted")
    for sequence in ("\x1b[2J", "\x1b[3J", "\x1b]0;owned", "\x1b]52", "\x1b[8m", "\x9b", "\x1b[?1049"):
        assert sequence.encode() not in terminal.raw


def test_a_retry_counts_down_and_escape_ends_it(start, model):
    model.script(Failure(429, "Slow down", {"Retry-After": "30"}))
    terminal = start()
    terminal.submit("go")
    terminal.see("Retrying in 2").see("Slow down").press("escape")
    assert "Retrying" not in terminal.answered("Stopped").text


def test_a_failure_is_shown_once(start, model):
    model.script(Failure(400, "No such thing"))
    terminal = start()
    terminal.submit("go")
    assert terminal.answered("No such thing").text.count("No such thing") == 1


def test_compaction_is_shown_and_its_summary_unfolds(start, home, model):
    home.settings(compaction={"keepRecentTokens": 1})
    model.script("First", "Second")
    model.otherwise = Reply("The gist of it", chunk=1, delay=0.03)
    terminal = start(rows=40)
    for prompt, answer in (("one " * 200, "First"), ("two", "Second")):
        terminal.submit(prompt)
        terminal.answered(answer)
    terminal.submit("/compact")
    terminal.see("Compacting").answered("Compacted from").press("ctrl+o")
    terminal.see("The gist of it")


@pytest.mark.parametrize("program, mark", [("kitty", b"\x1b_Ga=T"), ("iTerm.app", b"\x1b]1337;File=")])
def test_images_are_inline_where_the_terminal_can(start, home, model, program, mark):
    Image.new("RGB", (90, 54), "red").save(png := io.BytesIO(), "PNG")
    home.write("a.png", png.getvalue())
    model.script(*[call("read", path="a.png"), "Seen"] * 2)
    for env in ({"TERM_PROGRAM": program}, {"TERM_PROGRAM": program, "TMUX": "1"}):
        terminal = start(env=env)
        terminal.submit("look")
        terminal.answered("Seen")
        assert (mark in terminal.raw) != ("TMUX" in env) != ("[image/png" not in terminal.text)


def test_the_footer_shows_place_model_and_spending(start, home, model):
    home.configure_model(
        reasoning=True,
        contextWindow=10000,
        cost={"input": 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0},
    )
    home.write(".git/HEAD", "ref: refs/heads/topic/x\n")
    cached = {
        "prompt_tokens": 2000,
        "completion_tokens": 500,
        "prompt_tokens_details": {"cached_tokens": 1500},
    }
    model.script(Reply("Answer", usage=cached))
    terminal = start()
    terminal.submit("go")
    terminal.answered("Answer").press("shift+tab")
    for part in ("project (topic/x)", "model · high", "↑2k ↓500 · 75% cached · $0.500", "25% of 10k"):
        terminal.see(part)


def test_a_long_run_notifies_unless_the_window_has_the_focus(start, home, model):
    home.settings(pith={"terminal": {"notifyAfterSeconds": 0}})
    model.script("First", "Second")
    terminal = start()
    terminal.submit("\x1b[Ione")
    assert b"\x1b]9;" not in terminal.answered("First").raw
    terminal.submit("\x1b[Otwo")
    assert b"\x1b]9;pith: done" in terminal.answered("Second").raw


def test_exit_says_how_to_resume_and_resuming_shows_the_recent_end(start, model):
    model.script(*[call("bash", command=f"echo turn{n}.") for n in range(30)], "Finished")
    terminal = start()
    terminal.submit("go")
    terminal.answered("Finished").press("ctrl+d")
    assert terminal.finish() == 0
    resumed = start(*terminal.text.partition("To resume: pith")[2].split()).see("Finished")
    assert "│ turn29." in resumed.text and "turn0." not in resumed.text
    assert "earlier messages" in resumed.text
