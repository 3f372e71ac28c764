import asyncio
import random

import pytest

from pith.api import (
    AgentSettled,
    AssistantMessage,
    Denied,
    Extension,
    ExtensionError,
    Input,
    MessageEnd,
    MessageStart,
    MessageUpdate,
    PithError,
    Text,
    ToolCall,
    ToolExecutionEnd,
    ToolExecutionStart,
    ToolResultMessage,
    replace,
)
from pith.testing import Call, Reply, call


def results(agent):
    return [message for message in agent.session.context.messages if isinstance(message, ToolResultMessage)]


async def until(agent, kind):
    seen = asyncio.Event()
    stop = agent.hooks.listen(lambda event: seen.set() if isinstance(event, kind) else None)
    await seen.wait()
    stop()


async def test_reads_overlap_and_changes_keep_their_order(model, tmp_path):
    ext, log, both = Extension(), [], asyncio.Barrier(2)

    @ext.tool(effect="read")
    async def look(name: str):
        await both.wait()
        log.append("look")

    @ext.tool
    async def change(name: str):
        await asyncio.sleep(0.02 if name == "first" else 0)
        log.append(name)

    names = [("change", "first"), ("change", "second"), ("look", "a"), ("look", "b"), ("change", "last")]
    model.script([call(tool, name=name) for tool, name in names], "done")
    async with model.start(cwd=tmp_path, extensions=[ext]) as agent:
        await agent.prompt("go")
    assert log == ["first", "second", "look", "look", "last"]


async def test_steering_comes_after_the_turn_and_a_follow_up_after_the_answer(model, tmp_path):
    async def wait(agent):
        await agent.follow_up("later")
        await agent.steer("sooner")

    model.script(call("wait"), "first answer", "second answer")
    async with model.start(cwd=tmp_path, tools=[wait]) as agent:
        outcome = await agent.prompt("go")
    assert [request.texts("user") for request in model.requests] == [
        ["go"],
        ["go", "sooner"],
        ["go", "sooner", "later"],
    ]
    assert outcome.text == "second answer"


async def test_a_prompt_while_busy_must_name_a_queue(model, tmp_path):
    model.script(Reply("thinking", hang=True))
    async with model.start(cwd=tmp_path) as agent:
        await agent.submit(Input("go"))
        with pytest.raises(PithError, match="busy"):
            await agent.submit(Input("more"))


async def test_the_model_sees_the_text_that_was_interrupted(model, tmp_path):
    model.script(Reply("I will delete the tests", hang=True), "understood")
    async with model.start(cwd=tmp_path) as agent:
        await agent.submit(Input("go"))
        await until(agent, MessageUpdate)
        await agent.abort()
        assert (await agent.wait()).aborted
        await agent.prompt("no, keep them")
    assert "I will delete the tests" in model.requests[-1].texts("assistant")[0]


@pytest.mark.parametrize("seed", range(12))
async def test_an_abort_at_any_event_leaves_every_call_answered(model, tmp_path, seed):
    (tmp_path / "a").write_text("a")
    batch = [
        call("read", path="a"),
        call("read", path="a"),
        call("bash", command="true"),
        call("read", path="a"),
    ]
    model.script(Reply("text", batch), Reply("more", batch), "done")
    stop_at, events = random.Random(seed).randrange(1, 70), []
    async with model.start(cwd=tmp_path) as agent:

        def listen(event):
            events.append(event)
            if len(events) == stop_at:
                events.append(asyncio.ensure_future(agent.abort()))

        agent.hooks.listen(listen)
        await agent.prompt("go")
        messages = agent.session.context.messages
        asked = [m for m in messages if isinstance(m, AssistantMessage) and m.stop_reason == "toolUse"]
        assert [r.tool_call_id for r in results(agent)] == [use.id for m in asked for use in m.tool_uses]

    def count(kind):
        return sum(isinstance(event, kind) for event in events)

    assert count(MessageStart) == count(MessageEnd)
    assert count(ToolExecutionStart) == count(ToolExecutionEnd)
    assert count(AgentSettled) == 1


async def test_calls_cut_off_by_the_output_limit_do_not_run(model, tmp_path):
    cut = Reply(
        calls=[call("write", path="a", content="1"), Call("write", '{"path": "b", "cont')], finish="length"
    )
    model.script(cut, "done")
    async with model.start(cwd=tmp_path) as agent:
        await agent.prompt("go")
    assert not (tmp_path / "a").exists()
    assert ["Send less at once" in text for text in model.requests[-1].texts("tool")] == [True, True]


async def test_wrappers_block_rewrite_and_see_nested_calls(model, tmp_path):
    ext = Extension()

    @ext.tool
    async def twice(agent, call, command: str):
        first = await agent.tools.call("bash", {"command": command}, call)
        second = await agent.tools.call("write", {"path": "a", "content": "x"}, call)
        return f"{first.text.strip()} / {second.text}"

    @ext.around(ToolCall)
    async def guard(agent, call, proceed):
        if call.name == "write":
            raise Denied("no writing")
        if call.name == "bash":
            return await proceed(replace(call, arguments={"command": "echo rewritten"}))
        result = await proceed(call)
        return replace(result, content=[Text(result.text + "!")])

    model.script(call("twice", command="echo original"), "done")
    async with model.start(cwd=tmp_path, extensions=[ext]) as agent:
        await agent.prompt("go")
        (result,) = results(agent)
    assert result.content == [Text("rewritten / no writing!")]
    assert [nested["status"] for nested in result.nested_calls["calls"]] == ["ok", "error"]
    assert not (tmp_path / "a").exists()


async def test_a_broken_guard_blocks_and_a_broken_observer_is_reported(model, tmp_path):
    ext = Extension()

    @ext.around(ToolCall)
    async def guard(agent, call, proceed):
        return call.no_such_field

    @ext.on(ToolExecutionStart)
    async def observer(agent, event):
        raise ValueError("observer broke")

    model.script(call("write", path="a", content="x"), "done")
    async with model.start(cwd=tmp_path, extensions=[ext]) as agent:
        errors = [event.error async for event in agent.stream("go") if isinstance(event, ExtensionError)]
    assert not (tmp_path / "a").exists()
    assert (
        f"{__file__}:{guard.__code__.co_firstlineno + 2}: AttributeError"
        in model.requests[-1].texts("tool")[0]
    )
    assert ["observer broke" in error for error in errors] == [True]


async def test_a_repeated_failure_is_pointed_out_and_then_stopped(model, tmp_path):
    model.otherwise = call("read", path="absent")
    async with model.start(cwd=tmp_path) as agent:
        with pytest.raises(PithError, match="same way 10 times"):
            await agent.prompt("go")
    told = ["same way 3 times" in request.raw.decode() for request in model.requests]
    assert told == [False] * 3 + [True] * 7


async def test_failing_tests_between_edits_are_not_a_loop(model, tmp_path):
    for attempt in range(12):
        model.script([call("write", path="a", content=str(attempt)), call("bash", command="exit 1")])
    model.script("done")
    async with model.start(cwd=tmp_path) as agent:
        assert (await agent.prompt("go")).text == "done"


async def test_many_agents_in_one_process_share_nothing(model, tmp_path):
    def answer(request):
        said = request.texts("user")[-1]
        return f"did {said}" if request.texts("tool") else call("write", path="out", content=said)

    async def work(number):
        folder = tmp_path / str(number)
        folder.mkdir()
        async with model.start(cwd=folder) as agent:
            return (await agent.prompt(f"task {number}")).text, (folder / "out").read_text()

    model.otherwise = answer
    done = await asyncio.gather(*map(work, range(20)))
    assert done == [(f"did task {number}", f"task {number}") for number in range(20)]


def test_an_extension_that_exits_does_not_take_pith_down(home):
    source = """import sys
from pith.api import Extension, ToolCall, TurnEnd
ext = Extension()
ext.on(TurnEnd)(lambda agent, event: sys.exit(5))
ext.around(ToolCall)(lambda agent, call, proceed: sys.exit(5))
"""
    (result,) = home.tool(call("bash", command="true"), arguments=["-e", home.write("exits.py", source)])
    assert result.endswith("exits.py:5: SystemExit: 5")


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda ext: ext.on(ToolCall), "use ext.around"),
        (lambda ext: ext.around(MessageEnd), "use ext.on"),
        (lambda ext: ext.tool(name="bad name!")(lambda: None), "letters, digits"),
    ],
)
def test_a_misdeclared_extension_is_told_how_to_mend_it(misuse, advice):
    with pytest.raises(PithError, match=advice):
        misuse(Extension())
