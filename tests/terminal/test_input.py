import stat

import pytest
from PIL import Image

from pith.testing import Reply, call


def sent(terminal, model):
    """Press Enter, and give the prompt that the model gets."""
    model.script(answer := f"Answer {len(model.requests)}.")
    terminal.press("enter")
    terminal.answered(answer)
    return model.requests[-1].texts("user")[-1]


def test_keys_typed_before_the_start_are_kept(start, model):
    model.script("Answer")
    terminal = start(typed="first\rsecond")
    terminal.answered("Answer").editing("second")
    assert model.requests[0].texts("user") == ["first"]


def test_three_ways_to_a_new_line(start, model):
    terminal = start()
    terminal.type("a\x1b[13;2ub\nc\\\rd")
    assert sent(terminal, model) == "a\nb\nc\nd"


def test_the_cursor_follows_wide_and_combining_characters_across_a_wrap(start):
    terminal = start(columns=40)
    terminal.type("e\u0301😀" + "日" * 20)
    terminal.until(lambda: terminal.cursor_line == "  日日日")
    assert terminal.screen.cursor.x == 8
    terminal.press(*["backspace"] * 20)
    terminal.until(lambda: "日" not in terminal.text)
    assert terminal.screen.cursor.x == 5


def test_a_large_paste_that_is_cut_and_yanked_later_arrives_whole(start, model):
    pasted = "\n".join(f"line {n}" for n in range(500))
    terminal = start()
    terminal.paste(pasted)
    terminal.editing("[pasted 500 lines]").press("ctrl+u")
    terminal.type("something else")
    assert sent(terminal, model) == "something else"
    terminal.press("ctrl+y")
    assert sent(terminal, model) == pasted


def test_history_lasts_across_sessions_and_can_be_searched(start, home, model):
    terminal = start()
    for prompt in ("fix the parser", "write the docs"):
        terminal.type(prompt)
        sent(terminal, model)
    later = start()
    later.press("up")
    later.editing("write the docs").press("ctrl+r")
    later.see("Earlier prompts").submit("parser")
    later.gone("Earlier prompts").editing("fix the parser")
    assert stat.S_IMODE((home.agent_dir / "pith/history.v1.jsonl").stat().st_mode) == 0o600


def test_ctrl_g_edits_in_the_users_editor(start):
    terminal = start(env={"EDITOR": "sed -i.bak s/draft/final/"})
    terminal.type("a draft")
    terminal.press("ctrl+g")
    terminal.editing("a final")


def test_a_failing_editor_keeps_the_draft(start):
    terminal = start(env={"EDITOR": "false"})
    terminal.type("a draft\x07")
    terminal.see("ended with status 1").editing("a draft")


@pytest.mark.parametrize("spelling", ["'{}'", "{}", "file://{}"])
def test_a_dropped_image_is_attached(start, home, model, spelling):
    Image.new("RGB", (8, 8)).save(path := home.project / "my shot.png")
    terminal = start()
    terminal.paste(spelling.format(str(path).replace(" ", "%20" if "file" in spelling else " ")))
    terminal.editing("[image my shot.png]")
    sent(terminal, model)
    assert model.requests[0].messages[-1]["content"][1]["image_url"]["url"].startswith("data:image/png")


def test_ctrl_v_attaches_the_clipboards_image(start, home, model):
    Image.new("RGB", (8, 8)).save(home.project / "clip.png")
    home.write("bin/wl-paste", "#!/bin/sh\ncat clip.png\n").chmod(0o755)
    terminal = start(env={"WAYLAND_DISPLAY": "none", "PATH": f"{home.project}/bin:{home.env['PATH']}"})
    terminal.press("ctrl+v")
    terminal.editing("[image 1]")
    sent(terminal, model)
    assert b"data:image/png" in model.requests[0].raw


def test_at_finds_files_and_goes_on_inside_a_folder(start, home):
    for name in ("src/deep/parser.py", "src/my notes.md", "ignored/parser.py"):
        home.write(name, "")
    home.write(".gitignore", "ignored/\n")
    terminal = start()
    terminal.type("see @prsr")
    assert "ignored" not in terminal.see("› src/deep/parser.py").text
    terminal.press("enter")
    terminal.editing("see src/deep/parser.py").type("@sr")
    terminal.until(lambda: "› src/" in terminal.lines).press("tab")
    terminal.see("my notes.md").press("down", "enter")
    terminal.editing('see src/deep/parser.py "src/my notes.md"')


def test_at_searches_added_folders_too(start, home):
    library = home.write(home.path / "library" / "helper.py", "")
    terminal = start("--add-dir", library.parent, columns=200)
    terminal.type("@helper")
    terminal.see(f"› {library}")


def test_tab_completes_paths(start, home):
    home.write("source/alpha_one.py", "")
    home.write("source/alpha_two.py", "")
    terminal = start()
    terminal.type("open so\t")
    terminal.editing("open source/").press("tab")
    terminal.editing("open source/alpha_").see("alpha_two.py").type("t\t")
    terminal.editing("open source/alpha_two.py")


def test_a_mistyped_command_costs_no_request_but_a_path_goes_through(start, model):
    terminal = start()
    terminal.type("/hotkys")
    terminal.see("List the keys").press("enter")
    terminal.see("Did you mean /hotkeys")
    assert not model.requests
    terminal.type("/usr/bin/env is what?")
    assert sent(terminal, model) == "/usr/bin/env is what?"


def test_shell_commands_with_and_without_the_model_seeing(start, model):
    terminal = start()
    terminal.submit("!echo sha''red")
    terminal.answered("✓ ! echo").submit("!!echo pri''vate; exit 3")
    terminal.answered("exit 3 · exit 3").see("│ private").type("go")
    sent(terminal, model)
    assert b"shared" in model.requests[0].raw and b"private" not in model.requests[0].raw


def test_escape_stops_a_shell_command(start):
    terminal = start()
    terminal.submit("!echo be''gun; sleep 100")
    terminal.see("begun").press("escape")
    terminal.answered("· stopped")


def test_enter_steers_and_alt_enter_follows_up(start, home, model):
    model.script(call("bash", command="until [ -e go ]; do sleep 0.02; done"), "Steered", "Followed")
    terminal = start()
    terminal.submit("task")
    terminal.see("bash until").type("later\x1b\rsooner\r")
    terminal.see("Follow-up: later").see("Steering: sooner")
    home.write("go", "")
    terminal.answered("Followed")
    assert [request.texts("user")[-1] for request in model.requests] == ["task", "sooner", "later"]


@pytest.mark.parametrize("key", ["alt+up", "escape"])
def test_queued_text_comes_back(start, model, key):
    model.script(Reply("Partial", hang=True))
    terminal = start()
    terminal.submit("task")
    terminal.see("Partial").type("one\rtwo\x1b\rdraft")
    terminal.see("Follow-up: two").press(key)
    assert "❯ one\n\n  two\n\n  draft" in terminal.gone("Follow-up").text
    terminal.see("Stopped" if key == "escape" else "Working")
    assert len(model.requests) == 1


def test_a_lone_escape_byte_stops_the_run(start, model):
    model.script(Reply("Partial", hang=True))
    terminal = start("task")
    terminal.see("Partial").type("\x1b")
    terminal.answered("Stopped")
