"""Runs, queues and exclusive work, all at once."""

import asyncio
import json

import pytest

from pith.api import AgentSettled, Extension, PithError, ToolResultMessage, UserMessage, function_tool
from pith.testing import call


async def test_an_observer_can_reload(model, tmp_path):
    ext, reloaded = Extension(), asyncio.Event()

    @ext.on(AgentSettled)
    async def reload(agent, event):
        await agent.reload()
        reloaded.set()

    model.script("one")
    async with model.start(cwd=tmp_path, extensions=[ext]) as agent:
        await agent.prompt("go")
        await asyncio.wait_for(reloaded.wait(), 30)


async def test_a_tool_is_told_that_it_cannot_replace_its_own_run(model, tmp_path):
    async def restart(agent):
        await agent.commands.run("new")

    model.script(call("restart"), "done")
    async with model.start(cwd=tmp_path, tools=[restart]) as agent:
        assert (await agent.prompt("go")).text == "done"
    assert "AgentSettled" in model.requests[1].texts("tool")[0]


async def test_no_run_starts_on_half_a_reload(model, tmp_path):
    settings = tmp_path / "settings.json"
    model.script("fine")
    async with model.start(cwd=tmp_path, agent_dir=tmp_path) as agent:
        closing = asyncio.Event()

        async def close_slowly():
            closing.set()
            await asyncio.Event().wait()

        agent.workspace.close, close = close_slowly, agent.workspace.close
        reload = asyncio.create_task(agent.reload())
        await closing.wait()
        await agent.abort()
        await asyncio.gather(reload, return_exceptions=True)
        agent.workspace.close = close
        with pytest.raises(PithError, match="/reload again"):
            await agent.prompt("go")
        settings.write_text(json.dumps({"compaction": {"enabled": False}}))
        await agent.prompt("/reload")
        assert (await agent.prompt("go")).text == "fine"
        assert not agent.auto_compaction


@pytest.mark.parametrize("aborted", [False, True])
async def test_a_prompt_behind_exclusive_work_never_gets_an_older_answer(model, tmp_path, aborted):
    started, ending = asyncio.Event(), asyncio.Event()

    async def work():
        started.set()
        await ending.wait()
        raise PithError("It failed")

    model.script("old", "new")
    async with model.start(cwd=tmp_path) as agent:
        await agent.prompt("first")
        exclusive = asyncio.create_task(agent.exclusive(work()))
        await started.wait()
        prompt = asyncio.create_task(agent.prompt("second"))
        while not agent.queues:
            await asyncio.sleep(0)
        await agent.abort() if aborted else ending.set()
        outcome, _ = await asyncio.gather(prompt, exclusive, return_exceptions=True)
    assert (outcome.text, outcome.aborted) == (("", True) if aborted else ("new", False))


async def test_a_prompt_aborted_before_its_request_is_kept(model, tmp_path):
    ext, composing = Extension(), asyncio.Event()

    @ext.section("slow")
    async def slow(agent):
        if not composing.is_set():
            composing.set()
            await asyncio.Event().wait()

    model.script("done")
    async with model.start(cwd=tmp_path, extensions=[ext]) as agent:
        agent.send(UserMessage("first"))
        await composing.wait()
        await agent.abort()
        await agent.prompt("second")
    assert model.requests[0].messages[0]["role"] == "system"
    assert "\n".join(model.requests[0].texts("user")).split() == ["first", "second"]


async def test_a_prompt_aborted_at_once_is_kept(model, tmp_path):
    async with model.start(cwd=tmp_path) as agent:
        agent.send(prompt := UserMessage("first"))
        await agent.abort()
        assert prompt in agent.session.context.messages


async def test_a_slow_call_does_not_keep_a_finished_result_off_the_disk(model, tmp_path):
    async def slow(agent):
        while not isinstance(agent.session.context.messages[-1], ToolResultMessage):
            await asyncio.sleep(0.01)
        return "slow"

    async def quick():
        return "quick"

    model.script([call("slow"), call("quick")], "done")
    tools = [function_tool(function, effect="read") for function in (slow, quick)]
    async with model.start(cwd=tmp_path, tools=tools) as agent:
        await asyncio.wait_for(agent.prompt("go"), 30)
    assert model.requests[1].texts("tool") == ["slow", "quick"]
