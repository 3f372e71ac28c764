import asyncio

from pith.testing import call

EDIT = call("edit", path="a.txt", edits=[{"oldText": "old", "newText": "new"}])


async def test_a_change_is_shown_on_its_call_and_waits_for_the_answer(connect, home):
    path = home.write("a.txt", "old\n")
    home.model.script(EDIT, "refused", EDIT, call("write", path="a.txt", content="newer\n"), "done")
    editor = await connect("--ask")
    editor.answers = ["no", "always"]
    await editor.say("go")
    about, options = editor.questions[0]
    assert about.tool_call_id == editor.calls()[0]["toolCallId"]
    assert [option.kind for option in options] == ["allow_once", "allow_always", "reject_once"]
    diff = about.content[-1]
    assert (diff.path, diff.old_text, diff.new_text) == (str(path), "old\n", "new\n")
    assert path.read_text() == "old\n" and editor.calls()[0]["status"] == "failed"

    editor.answers.append("once")
    await editor.say("please")
    assert path.read_text() == "newer\n"


async def test_a_rule_asks_and_neither_nonsense_nor_cancelling_allows(connect, home):
    home.settings(pith={"permissions": {"ask": ["bash(touch *)"]}})
    home.model.script(call("bash", command="touch one"), call("bash", command="touch two"))
    editor = await connect()
    editor.answers = ["whatever"]
    prompt = asyncio.create_task(editor.say("go"))
    await editor.until(lambda: len(editor.questions) == 2)
    await editor.agent.cancel(editor.id)
    assert await prompt == "cancelled"
    assert "Asked because" in editor.questions[0][0].content[0].content.text
    assert [each["status"] for each in editor.calls()] == ["failed"] * 2
    assert not list(home.project.iterdir())


async def test_a_sub_agent_asks_through_its_parents_call(connect, home):
    home.model.script(call("subagent", task="Make it"), call("bash", command="touch made"), "made", "done")
    editor = await connect("--ask", "--tools", "+subagent")
    editor.answers = ["once"]
    await editor.say("go")
    assert "for a sub-agent?\ntouch made" in editor.questions[0][0].content[0].content.text
    assert (home.project / "made").exists() and editor.calls()[0]["status"] == "completed"


async def test_a_picker_is_a_permission_request(connect, home):
    home.configure_model(reasoning=True)
    editor = await connect()
    editor.answers = ["high"]
    await editor.say("/thinking")
    assert editor.updates("config_option_update")[-1]["configOptions"][1]["currentValue"] == "high"
    assert [(each["title"], each["status"]) for each in editor.calls()] == [("Thinking level", "completed")]


async def test_a_question_for_text_says_what_to_do_instead(connect):
    editor = await connect()
    await editor.say("/add-dir")
    assert "type it after the command" in editor.text()
