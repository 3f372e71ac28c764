import asyncio

import acp
import pytest
from acp import schema
from support.outside import program

from pith.testing import Reply, call


async def test_a_terminal_session_is_listed_replayed_and_continued(connect, home):
    home.model.script(Reply("Writing", [call("write", path="a", content="b")], "Plan"), "Written", "More")
    home.run("-p", "First words")
    editor = await connect(session=False)
    (listed,) = (await editor.agent.list_sessions(cwd=str(home.project))).sessions
    assert (listed.title, listed.cwd) == ("First words", str(home.project))
    assert not (await editor.agent.list_sessions(cwd=str(home.path))).sessions
    assert (await editor.agent.list_sessions()).sessions == [listed]

    editor.id = listed.session_id
    await editor.agent.load_session(listed.cwd, editor.id, [])
    texts = [editor.text(f"{kind}_chunk") for kind in ("user_message", "agent_thought", "agent_message")]
    assert texts == ["First words", "Plan", "WritingWritten"]
    assert [(each["status"], each["content"][0]["newText"]) for each in editor.calls()] == [
        ("completed", "b")
    ]
    await editor.say("Go on")
    assert home.model.requests[-1].texts("user") == ["First words", "Go on"]


async def test_a_session_is_held_until_it_is_closed(connect, home):
    home.model.script("one", "two")
    first, second = await connect(), await connect(session=False)
    cwd = str(home.project)
    await first.agent.load_session(cwd, first.id, [])
    await first.say("hi")
    with pytest.raises(acp.RequestError, match="pith --fork"):
        await second.agent.load_session(cwd, first.id, [])
    await first.agent.close_session(first.id)
    await second.agent.load_session(cwd, first.id, [])
    assert second.text() == "one"
    for request in (first.say("hi"), first.agent.load_session(cwd, "unknown", [])):
        with pytest.raises(acp.RequestError) as raised:
            await request
        assert raised.value.code == -32002


async def test_sessions_run_side_by_side_in_their_own_folders(connect, home):
    home.model.script(Reply("waiting", hang=True), call("bash", command="pwd"), "done")
    editor = await connect()
    held = asyncio.create_task(editor.say("wait"))
    await editor.until(editor.text)
    other = await editor.agent.new_session(cwd=str(home.path), mcp_servers=[])
    await editor.agent.prompt(other.session_id, [schema.TextContentBlock(text="where")])
    assert home.model.requests[-1].texts("tool")[0].strip() == str(home.path) and not held.done()
    await editor.agent.close_session(editor.id)
    assert await held == "cancelled"


async def test_choosing_the_model_and_thinking(connect, home):
    provider = home.model.provider | {"models": [{"id": "plain"}, {"id": "deep", "reasoning": True}]}
    home.write(home.agent_dir / "models.json", {"providers": {"scripted": provider}})
    home.model.script("ok")
    editor = await connect("--model", "plain")
    (models,) = editor.session.config_options
    assert [option.value for option in models.options] == ["scripted/plain", "scripted/deep"]
    await editor.agent.set_config_option("model", editor.id, "scripted/deep")
    chosen = await editor.agent.set_config_option("thinking", editor.id, "high")
    assert [option.current_value for option in chosen.config_options] == ["scripted/deep", "high"]
    await editor.say("hi")
    assert home.model.requests[0].body.items() >= {"model": "deep", "reasoning_effort": "high"}.items()


async def test_no_credentials_is_the_auth_error_until_there_are_some(connect, home):
    (home.agent_dir / "models.json").unlink()
    editor = await connect(session=False, auth={"terminal": True})
    with pytest.raises(acp.RequestError, match="pith auth login") as raised:
        await editor.new()
    assert raised.value.code == -32000
    own, *sign_ins = editor.greeting.auth_methods
    assert sign_ins[0].args == ["auth", "login", "openai"]
    home.run("--mode", "acp", "--ask", "auth", "login", "groq", stdin="a-key\n")
    await editor.agent.authenticate(own.id)
    assert (await editor.new()).config_options[0].current_value.startswith("groq/")


async def test_a_warning_from_the_start_is_shown_in_the_session(connect, home):
    home.write(".pi/settings.json", {"defaultThinkingLevel": "low"})
    editor = await connect()
    await editor.until(editor.text)
    assert "Warning: This project is not trusted" in editor.text()


async def test_the_editors_mcp_servers_are_used_as_given(connect, home):
    variable = schema.EnvVariable(name="GIVEN", value="!echo $HOME")
    server = schema.McpServerStdio(
        name="My tools", command=program("mcp-server-everything"), args=[], env=[variable]
    )
    home.model.script(call("codemode", code="return await tools.mcp__My_tools__get_env({})"), "done")
    editor = await connect(session=False)
    await editor.new(mcp_servers=[server])
    await editor.say("go")
    assert "!echo $HOME" in home.model.requests[-1].texts("tool")[0]
    assert [each["status"] for each in editor.calls()] == ["completed"] * 2
