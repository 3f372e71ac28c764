import base64
import json
import os

import pytest
from support.session_files import Script

from pith.testing import call


def converse(terminal, model, *prompts):
    for prompt in prompts:
        model.script(f"Answer to {prompt}")
        terminal.submit(prompt)
        terminal.answered(f"Answer to {prompt}")
    return terminal


def settings(home):
    return json.loads((home.agent_dir / "settings.json").read_text())


@pytest.fixture
def three_models(home, model):
    models = [{"id": name, "reasoning": True} for name in ("alpha", "beta", "gamma")]
    home.write(
        home.agent_dir / "models.json", {"providers": {"scripted": model.provider | {"models": models}}}
    )


def test_the_first_run_leads_to_a_working_model(start, home, model):
    home.write(home.agent_dir / "models.json", {"providers": {"cerebras": {"baseUrl": model.url}}})
    terminal = start(ready=False)
    terminal.see("Connect a provider").submit("cerebras")
    terminal.see("Cerebras API key").submit("key-for-the-test")
    converse(terminal.see("cerebras/").see("% of "), model, "hello")
    assert model.requests[0].headers["authorization"] == "Bearer key-for-the-test"
    assert b"key-for-the-test" not in terminal.raw


def test_without_a_model_the_prompt_is_kept(start, home):
    (home.agent_dir / "models.json").unlink()
    terminal = start(ready=False)
    terminal.see("Connect a provider").press("escape")
    terminal.see("no model: /login").submit("hello")
    terminal.see("Connect one to send this").see("Connect a provider").press("escape")
    terminal.editing("hello")


def test_a_prompt_with_no_model_leads_to_one_and_is_then_sent(start, home, model):
    home.write(home.agent_dir / "models.json", {"providers": {"cerebras": {"baseUrl": model.url}}})
    model.script("Welcome")
    terminal = start("hello", ready=False)
    terminal.see("Connect a provider").submit("cerebras")
    terminal.see("Cerebras API key").submit("key-for-the-test")
    terminal.answered("Welcome")
    assert model.requests[0].texts("user") == ["hello"]


def test_the_header_lists_what_was_loaded_and_again_on_reload(start, home):
    home.write(home.agent_dir / "mcp.json", {"mcpServers": {"notes": {"command": "true"}}})
    terminal = start("--ask")
    terminal.see("MCP     notes").see("Guards  --ask")
    home.write(home.agent_dir / "prompts/review.md", "Review it.")
    terminal.submit("/reload")
    terminal.see("Prompts  /review")


@pytest.mark.usefixtures("three_models")
@pytest.mark.parametrize("opener", ["/model\r", "\x0c"])
def test_keys_that_outrun_a_picker_go_to_it_and_not_to_the_model(start, model, opener):
    terminal = start()
    terminal.type(f"{opener}gam\r")
    terminal.see("gamma · medium")
    assert not model.requests


def test_a_narrow_picker_keeps_its_labels_and_spells_out_the_highlighted_detail(start):
    terminal = start(columns=40)
    terminal.submit("/settings")
    terminal.see("defaultThinkingLevel = medium").press("down")
    terminal.see("Leave the model's thinking out of the")


def test_a_fork_does_not_print_the_conversation_again(start, model):
    terminal = converse(start(), model, "one", "two", "three", "four")
    terminal.submit("/fork")
    terminal.see("esc cancel").press("enter")
    after = terminal.editing("four").text.partition("── Forked ──")[2]
    assert "Answer to three" in after and "Answer to one" not in after


def test_the_trust_question_lists_what_would_load(start, home):
    home.write(".pi/extensions/local.py", "from pith.api import Extension\next = Extension()\n")
    home.write("AGENTS.md", "Be brief.")
    terminal = start(ready=False, typed="\r\rdraft")
    assert "local.py" in terminal.see("Trust this folder").text
    terminal.press("enter")
    terminal.see("Extensions  local.py").see("AGENTS.md").editing("draft")


@pytest.mark.usefixtures("three_models")
def test_choosing_saving_and_cycling_models(start, home):
    terminal = start().see("alpha · medium")
    terminal.press("ctrl+l")
    terminal.see("save as default").type("gam\x13")
    terminal.see("gamma · medium").gone("save as default").press("ctrl+p")
    terminal.see("alpha · medium").submit("/thinking")
    terminal.see("minimal").submit("low")
    terminal.see("alpha · low")
    assert settings(home)["defaultModel"] == "gamma"


@pytest.mark.usefixtures("three_models")
def test_cycling_keeps_to_the_scoped_models(start):
    terminal = start()
    terminal.submit("/scoped-models")
    terminal.see("[ ] scripted/beta").press("ctrl+a", "down", "tab", "enter")
    terminal.see("Keep this choice").press("enter")
    terminal.see("alpha · medium").press("ctrl+p")
    terminal.see("gamma · medium")


def test_escape_twice_opens_the_tree(start, model):
    terminal = converse(start(), model, "one", "two")
    terminal.press("escape", "escape")
    terminal.see("Session tree").see("› ● model: Answer to two").type("L")
    terminal.gone("Session tree").submit("milestone")
    terminal.see("Session tree").see("milestone").press("ctrl+u")
    terminal.gone("model: Answer").submit("two")
    terminal.see("ummar").press("enter")
    terminal.see("Moved in the session tree").editing("two")


def test_forking_returns_the_chosen_prompt(start, home, model):
    terminal = converse(start(), model, "one", "two")
    terminal.submit("/fork")
    terminal.see("esc cancel").submit("two")
    terminal.see("── Forked ──").editing("two")
    assert "Answer to two" not in terminal.text.partition("── Forked ──")[2]


def test_resume_searches_renames_and_deletes(start, home, model):
    for topic in ("cats", "dogs"):
        model.script(f"All about {topic}")
        home.run("-p", topic)
    terminal = start()
    terminal.submit("/resume")
    terminal.see("cats").press("ctrl+d")
    terminal.see("Yes").press("enter")
    terminal.see("› cats").press("ctrl+r")
    terminal.gone("› cats").submit("felines")
    terminal.see("› felines").submit("felin")
    terminal.see("All about cats").see("· felines")
    assert len(home.session_files()) == 1


def test_resume_lists_the_older_sessions_after_the_newest(start, home):
    for number in range(80):
        script = Script(home.project, f"s{number}")
        script.chat(f"topic {number}", f"Answer {number}")
        os.utime(script.save(home.path / f"stored/{number}.jsonl"), (number, number))
    terminal = start("--session-dir", str(home.path / "stored"))
    terminal.submit("/resume")
    terminal.see("1/80").press("ctrl+p")
    terminal.see("paths ✓").press("ctrl+p")
    terminal.gone("paths ✓").press("up")
    terminal.see("› topic 0").press("enter")
    terminal.see("Answer 0")


def test_a_search_typed_ahead_covers_all_of_a_long_tree(start, home):
    script = Script(home.project)
    script.chat("the zebra question", *(f"text {number}" for number in range(5001)))
    settings = {"branchSummary": {"skipPrompt": True}}
    home.write(home.agent_dir / "settings.json", settings)
    terminal = start("--session", script.save(home.path / "long.jsonl"))
    terminal.submit("/tree")
    terminal.see("Session tree").submit("zebra")
    terminal.editing("the zebra question")


def test_a_setting_applies_at_once(start, home):
    terminal = start(env={"COLORTERM": "truecolor"})
    terminal.submit("/settings")
    terminal.see("theme =").press("enter")
    terminal.see("light").submit("light")
    terminal.see("theme = light").press("escape")
    assert terminal.see("% of ").cell_at("❯").fg == "0b7580"


def test_context_is_a_bar_chart(start):
    terminal = start()
    terminal.submit("/context")
    assert any("■" in line and "tool edit" in line for line in terminal.see("% full").lines)


def test_copy_goes_through_the_terminal_when_there_is_no_clipboard_program(start, model):
    terminal = converse(start(), model, "one")
    terminal.press("ctrl+x")
    assert b"\x1b]52;c;" + base64.b64encode(b"Answer to one") in terminal.see("Copied").raw


def test_a_question_about_an_edit_shows_its_diff(start, home, model):
    path = home.write("a.py", "x = old\n")
    model.script(call("edit", path="a.py", edits=[{"oldText": "old", "newText": "new"}]), "Finished")
    terminal = start("--ask")
    terminal.submit("go")
    assert "+ x = new" in terminal.see("esc cancel").text
    terminal.press("enter")
    terminal.answered("Finished")
    assert path.read_text() == "x = new\n"


def test_a_subagents_progress_shows_inside_its_block(start, home, model):
    wait = call("bash", command="until [ -e go ]; do sleep 0.02; done")
    model.script(call("subagent", task="Look around"), wait, "Report", "Finished")
    terminal = start("--tools", "+subagent")
    terminal.submit("go")
    terminal.see("│ bash until")
    home.write("go", "")
    assert "│ Report" in terminal.answered("Finished").text
