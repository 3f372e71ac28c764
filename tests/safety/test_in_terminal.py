from contextlib import closing

from support.terminal import Terminal

from pith.testing import call


def test_undo_previews_first_and_gives_the_prompt_back(home):
    home.write("notes.txt", "old\n")
    home.model.script(call("bash", command="tr a-z A-Z < notes.txt > x; cp x notes.txt"), "all done")
    with closing(Terminal(home, rows=40)) as terminal:
        terminal.editing("").submit("shout it")
        terminal.answered("all done").submit("/diff")
        terminal.see("+ OLD").submit("/undo")
        terminal.see("Restore: notes.txt").see("Remove: x").see("Cancel")
        print(terminal.text)
        assert (home.project / "notes.txt").read_text() == "OLD\n"
        terminal.press("enter")
        terminal.see("Restored: notes.txt").editing("shout it")
        print(terminal.text)
    assert (home.project / "notes.txt").read_text() == "old\n"


def test_ask_shows_the_diff_and_passes_on_a_reason(home):
    home.write("f", "old\n")
    home.model.script(call("edit", path="f", edits=[{"oldText": "old", "newText": "new"}]), "understood")
    with closing(Terminal(home, "--ask", "go", rows=40)) as terminal:
        terminal.see("+ new").see("Yes, once")
        print(terminal.text)
        terminal.press("down", "down", "enter")
        terminal.see("Why not?").submit("too early")
        terminal.answered("understood")
    assert home.model.requests[-1].texts("tool") == ["Denied by the user: too early"]
    assert (home.project / "f").read_text() == "old\n"
