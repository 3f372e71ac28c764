import os

from pith.api import Extension, ToolCall
from pith.testing import call


def system_prompt(home, *arguments):
    home.model.script("ok")
    home.run(*arguments, "-p", "hi")
    return "\n".join(home.model.requests[-1].texts("system"))


def test_the_global_file_then_each_ancestors(home):
    home.write(home.agent_dir / "AGENTS.md", "rule-global")
    home.write("../CLAUDE.md", "rule-parent é\r\n".encode("utf-16"))
    os.mkfifo(home.project / "../AGENTS.md")
    home.write("AGENTS.override.md", "rule-override")
    home.write("AGENTS.md", "rule-replaced")
    home.write("sub/AGENTS.md", "rule-below")
    extra = home.write(home.path / "extra/AGENTS.md", "rule-extra")
    rules = [line for line in system_prompt(home, "--add-dir", extra.parent).split("\n") if "rule-" in line]
    assert rules == ["rule-global", "rule-parent é", "rule-override", "rule-extra"]
    [sections] = [
        entry["message"]["sections"] for entry in home.entries() if "sections" in entry.get("message", ())
    ]
    assert f"context:{home.project}/AGENTS.override.md" in sections


def test_no_context_files(home):
    home.write("AGENTS.md", "rule-top")
    home.write("sub/AGENTS.md", "rule-sub")
    home.tool(call("write", path="sub/a", content=""), arguments=["--no-context-files"])
    assert b"rule-" not in home.model.requests[-1].raw


def test_a_dependencys_file_does_not_arrive(home):
    home.write("node_modules/x/AGENTS.md", "rule-foreign")
    home.write("node_modules/x/index.js", "code")
    assert home.tool(call("read", path="node_modules/x/index.js")) == ["code"]


def test_a_subfolders_file_arrives_once_also_across_restarts(home):
    outer, inner = home.write("a/AGENTS.md", "rule-a"), home.write("a/b/CLAUDE.md", "rule-b")
    home.write("other dir/AGENTS.md", "rule-other")
    home.write("a/b/x", "x")
    first, second = home.tool(call("read", path="a/b/x"), call("read", path="a/b/x", limit=1))
    assert first.index("rule-a") < first.index("rule-b") and second == "x"
    assert {"contextFiles": [str(outer), str(inner)]} in [
        e.get("message", {}).get("details") for e in home.entries()
    ]
    again, other = home.tool(
        call("read", path="a/b/x"), call("bash", command="cd 'other dir'"), arguments=["-c"]
    )
    assert again == "x" and "rule-other" in other


async def test_it_arrives_again_once_it_has_left_the_context(home, agent, model):
    home.write("a/AGENTS.md", "rule-a")

    async def arrives():
        model.script(call("ls", path="a"), "done")
        await agent.prompt("go")
        return "rule-a" in model.requests[-1].texts("tool")[-1]

    session = agent.session
    assert await arrives()
    result = session.context.entry_ids[-2]
    assert not await arrives()
    session.add_context_edits({result: "cleared"})
    assert await arrives()
    session.add_compaction("summary", session.leaf_id, 1)
    assert await arrives()
    assert not await arrives()
    session.add_compaction(f'<instructions from="{home.project}/a/AGENTS.md">\nrule-a', session.leaf_id, 1)
    assert not await arrives()
    session.move(None)
    assert await arrives()


async def test_a_call_made_by_a_tool_delivers_through_that_tools_result(home, model):
    home.write("a/AGENTS.md", "rule-a")
    home.write("a/x", "x")
    extension = Extension()

    @extension.tool
    async def script(agent, call: ToolCall) -> str:
        return repr((await agent.tools.call("read", {"path": "a/x"}, call)).text)

    model.script(call("script"), "done")
    async with model.start(cwd=str(home.project), extensions=[extension]) as agent:
        await agent.prompt("go")
    [text] = model.requests[-1].texts("tool")
    assert text.startswith("'x'\n") and "rule-a" in text
