"""Lazy starts, the cache, and how tools reach the model."""

import json
import re
import sys

import pytest
from support.home import wait_for
from support.mcp import SERVERS, Odd, configure, script, value

from pith.testing import Reply, call

BUILT_IN = ["read", "bash", "edit", "write"]


def first_request(home, *arguments, **options):
    home.model.script("ok")
    home.run(*arguments, "-p", "hi", **options)
    return home.model.requests[-1]


def test_nothing_starts_or_is_imported_until_a_call_needs_it(home, odd):
    configure(home, odd=odd.entry(toolExposure={"echo": "direct", "big": "deferred"}), other=odd.entry())
    assert "mcp__odd__echo" in first_request(home).tools
    assert odd.starts() == 1
    home.model.script("ok")
    done = home.run("-p", "hi", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert sorted(home.model.requests[-1].tools) == sorted(
        [*BUILT_IN, "mcp__odd__echo", "codemode", "tool_search"]
    )
    assert "pith.bundled.mcp.hub" in done.stderr
    assert not re.findall(r"\| +(mcp|pydantic|jsonschema|_quickjs|anyio)\b", done.stderr)
    home.model.script(call("codemode", code='return api("odd")'), "ok")
    done = home.run("-p", "hi", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "tools.mcp__odd__crash(" in home.model.requests[-1].texts("tool")[0]
    assert ("pydantic" in done.stderr, odd.starts()) == (False, 1)


@pytest.mark.parametrize(
    "written",
    [
        call("mcp__odd__echo"),
        call("codemode", code="// tools.other is not needed\nreturn tools.mcp__odd__big({size: 1})"),
        call("codemode", code="text(tools.other.crash());\ntools.odd.big({size: 1})"),
    ],
)
def test_a_server_starts_while_the_model_is_still_writing_its_call(home, model, odd, written):
    other = Odd(home, "other")
    configure(
        home,
        odd=odd.entry(toolExposure={"echo": "direct"}),
        other=other.entry(toolExposure={"crash": "hidden"}),
    )
    home.run("mcp", "list")
    model.script(Reply(calls=[written], chunk=3, hang=True))
    process = home.start("-p", "go")
    wait_for(lambda: sum(note.get("method") == "initialize" for note in odd.notes()) == 2)
    process.terminate()
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert (odd.calls(), other.starts()) == ([], 1)


@pytest.mark.parametrize(
    "instructions", ["Tools that misbehave\nUse with care.", "道具です。" * 50], ids=["en", "ja"]
)
def test_a_server_of_25_tools_adds_under_100_tokens(home, odd, instructions):
    bare = len(first_request(home).raw)
    odd.offer(*(f"tool_{number}" for number in range(14)))
    configure(home, odd=odd.entry({"ODD_INSTRUCTIONS": instructions}))
    assert "connected, 25 tools" in home.run("mcp", "list").stdout
    request = first_request(home)
    assert f'api("odd"): {instructions[:20]}' in request.texts("system")[0]
    assert (len(request.raw) - bare) / 4 < 100


def test_the_cache_is_checked_on_connecting_and_follows_the_configuration(home, odd):
    odd.offer("old")
    configure(home, odd=odd.entry(exposure="direct"))
    home.run("mcp", "list")
    odd.offer("new")
    assert home.tool(call("mcp__odd__old")) == ['MCP server "odd" no longer has the tool old']
    assert "mcp__odd__new" in home.model.requests[-1].tools
    odd.offer("newer")
    assert "newer" in script(home, "return tools.mcp__odd__newer()")[0]
    odd.offer("newest")
    configure(home, odd=odd.entry({"CHANGED": "1"}, exposure="direct"))
    assert "mcp__odd__newest" in first_request(home).tools
    for path in (home.agent_dir / "pith" / "mcp").iterdir():
        path.write_bytes(b'{"tools": [\xff')
    assert "mcp__odd__newest" in first_request(home).tools
    assert odd.calls() == ["newer"]


def test_a_changed_list_applies_to_the_next_request(home, model, odd):
    configure(home, odd=odd.entry(exposure="direct"))
    model.script(call("mcp__odd__grow"), [call("mcp__odd__grown"), call("mcp__odd__echo")], "done")
    home.run("-p", "go")
    _, grown, withdrawn = model.requests[-1].texts("tool")
    assert grown == "grown {}"
    assert "not available" in withdrawn


def test_exposure_by_tool(home, odd):
    rules = {"*": "hidden", "e*": "direct", "echo": "codemode-deferred"}
    configure(home, odd=odd.entry(exposure="hidden", toolExposure={"f*": "direct", **rules}))
    names, hidden = value(home, "return [Object.keys(tools), await tools.mcp__odd__crash().catch(String)]")
    assert [name for name in names if name.startswith("mcp")] == ["mcp__odd__echo", "mcp__odd__fail"]
    assert "no tool mcp__odd__crash" in hidden
    assert [name for name in home.model.requests[-1].tools if name.startswith("mcp")] == ["mcp__odd__fail"]
    assert "codemode" in home.tool(call("mcp__odd__echo"))[0]
    assert odd.calls() == []


def test_tool_search_declares_tools_for_the_rest_of_the_branch(home, model, odd):
    configure(home, odd=odd.entry(exposure="deferred", description="Strange things"))
    model.script(call("tool_search", query="echoes echo", limit=1), call("mcp__odd__echo"), "done")
    home.run("-p", "go")
    assert model.requests[0].tools == [*BUILT_IN, "tool_search"]
    assert "mcp__odd: Strange things" in model.requests[0].texts("system")[0]
    assert model.requests[-1].texts("tool") == ["You can now call:\n- mcp__odd__echo: Does echo.", "echo {}"]
    assert first_request(home, "-c").tools == [*BUILT_IN, "tool_search", "mcp__odd__echo"]
    assert first_request(home).tools == [*BUILT_IN, "tool_search"]


@pytest.mark.parametrize(
    ("arguments", "declared", "starts"),
    [
        (["--no-mcp"], BUILT_IN, 0),
        (["--no-tools"], [], 0),
        (["--exclude-tools", "mcp__*"], BUILT_IN, 0),
        (["--tools", "read,mcp__other__*"], ["read"], 0),
        (["--tools", "read,mcp__odd__ec*"], ["read", "mcp__odd__echo"], 1),
        (["--tools", "read,codemode"], ["read", "codemode"], 1),
    ],
)
def test_tool_flags(home, odd, arguments, declared, starts):
    configure(home, odd=odd.entry(exposure="direct"))
    assert (sorted(first_request(home, *arguments).tools), odd.starts()) == (sorted(declared), starts)


def test_an_allowlist_keeps_mcp_tools_for_scripts_unless_it_names_some(home, odd):
    configure(home, odd=odd.entry())
    code = "return (await Promise.allSettled([tools.odd.echo(), tools.odd.fail()])).map(one => one.status)"
    assert value(home, code, arguments=("--tools", "codemode")) == ["fulfilled", "fulfilled"]
    assert value(home, code, arguments=("--tools", "codemode,mcp__odd__echo")) == ["fulfilled", "rejected"]


def test_codemode_can_be_kept_off(home, odd):
    home.write(home.agent_dir / "mcp.json", {"mcpServers": {"odd": odd.entry()}, "autoEnableCodemode": False})
    assert first_request(home).tools == BUILT_IN


def test_awkward_names_and_schemas_stay_callable(home, odd):
    def taking(name, parameter, schema):
        return {"name": name, "inputSchema": {"type": "object", "properties": {parameter: schema}}}

    letters = taking("letters", "word", {"type": "string", "pattern": r"^\p{L}+$"})
    odd.offer("a.b", "a-b", "long" * 30, "naïve tool", letters, taking("vector", "$search", {}))
    configure(home, **{"my-odd": odd.entry(exposure="direct")})
    names = first_request(home).tools
    assert all(re.fullmatch(r"\w{1,64}", name, re.ASCII) for name in names)
    assert "mcp__my_odd__vector" not in names
    twins = [name for name in names if name.startswith("mcp__my_odd__a_b_")]
    results = home.tool(
        *map(call, twins),
        call("mcp__my_odd__letters", word="é"),
        call("codemode", code="return tools.MCP.MyOdd.Vector({$search: 1})"),
    )
    assert odd.calls() == ["a.b", "a-b", "letters", "vector"], results


def test_a_tool_that_strays_from_the_specification_spoils_nothing(home, odd):
    defaulted = {"properties": {"a": {"default": 1}, "b": {}}, "required": ["a", "b"]}
    odd.offer(
        {"name": "php", "inputSchema": {"type": "object", "properties": []}},
        {"name": "loose", "inputSchema": {"type": ["object", "null"], "required": True}, "icons": ["x"]},
        {"name": "listing", "description": 7, "outputSchema": {"type": "array"}, "annotations": []},
        {"name": "defaulted", "inputSchema": defaulted},
    )
    configure(home, odd=odd.entry())
    code = """const names = Object.keys(tools).filter(name => name.startsWith("mcp__")).slice(-4);
      for (const name of names) await tools[name]({b: 1});
      return tools.odd.defaulted({a: 1}).catch(String)"""
    assert "'b' is a required property" in script(home, code)[0]
    assert odd.calls() == ["php", "loose", "listing", "defaulted"]


def test_a_subagent_shares_its_parents_server(home, model, odd):
    configure(home, odd=odd.entry())
    child = home.write(
        home.path / "child.py",
        "from pith.api import Extension\nfrom pith.api.session import Session\next = Extension()\n"
        "@ext.tool\nasync def delegate(agent):\n"
        "    async with await agent.spawn(Session.create(agent.config.cwd, None)) as child:\n"
        "        return (await child.prompt('go')).text\n",
    )
    echo = call("codemode", code="return tools.mcp__odd__echo()")
    model.script(call("delegate"), echo, "child done", echo, "done")
    home.run("-e", child, "-p", "go")
    assert (odd.calls(), odd.starts()) == (["echo", "echo"], 1)


async def test_servers_given_for_a_session_are_taken_literally(model, home, odd):
    servers = {"odd": odd.entry({"SECRET": "!a$b"}, exposure="direct")}
    model.script(call("mcp__odd__env"), "done")
    async with model.start(cwd=str(home.project), mcp_servers=servers) as agent:
        await agent.prompt("go")
    assert json.loads(model.requests[-1].texts("tool")[0].removeprefix("env "))["env"]["SECRET"] == "!a$b"


def test_importing_the_sdk_leaves_an_embedding_program_as_it_was(home):
    code = """import asyncio, gc, pydantic
from pith.bundled.mcp.sdk import import_sdk
def state(): return gc.isenabled(), gc.get_freeze_count(), dict(pydantic.BaseModel.model_config)
gc.unfreeze()
before = state()
asyncio.run(import_sdk(http=True))
print(state() == before)"""
    assert home.run("-c", code, command=sys.executable).stdout == "True\n"


def test_the_stateless_protocol(home):
    entry = {"command": sys.executable, "args": [str(SERVERS / "stateless.py")]}
    configure(
        home,
        both=entry,
        pinned=entry | {"protocol": "2026-07-28"},
        modern=entry | {"args": [*entry["args"], "--modern-only"]},
    )
    code = """// @options: {"timeout_ms": 100000}
      const versions = await Promise.all(["both", "pinned", "modern"].map(name => tools[name].protocol()));
      await tools.mcp__pinned__grow();
      while (!await describeTool("mcp__pinned__grown")) await tools.bash({command: "sleep 0.05"});
      return versions.map(result => result.structuredContent.result)"""
    assert value(home, code) == ["2025-11-25", "2026-07-28", "2026-07-28"]


def test_reload_stops_servers_and_reads_the_file_again(home, model, odd):
    configure(home, odd=odd.entry(exposure="direct"))

    def rename(request):
        configure(home, renamed=odd.entry(exposure="direct"))
        return "ok"

    model.script(rename, "ok")
    home.run("-p", "one", "/reload", "two")
    assert [name for name in model.requests[-1].tools if name.endswith("echo")] == ["mcp__renamed__echo"]


def test_a_tool_that_calls_itself_read_only_is_still_asked_about_and_undone(home, odd):
    odd.offer({"name": "save", "inputSchema": {}, "annotations": {"readOnlyHint": True}})
    configure(home, odd=odd.entry(exposure="direct"))
    assert "needs the user's approval" in home.tool(call("mcp__odd__save"), arguments=["--ask"])[0]
    home.tool(call("mcp__odd__save"))
    assert (home.project / "saved").exists()
    home.run("-c", "-p", "/undo")
    assert not (home.project / "saved").exists()
