import pytest
from support.mcp import Odd, configure
from support.outside import program

from pith.testing import call


def test_rules_stop_calls_and_say_why(home):
    home.settings(pith={"permissions": {"deny": ["bash(rm *)", "write(.env*)"], "ask": ["bash(touch *)"]}})
    home.write("keep", "x")
    removed, written, sloppy, asked, allowed = home.tool(
        call("bash", command="echo a > first && ls | xargs rm"),
        call("write", path=".env", content="x"),
        call("write", path="@.env", content="x"),
        call("bash", command="touch new"),
        call("bash", command="echo fine"),
    )
    assert "`bash(rm *)`" in removed
    assert "`write(.env*)`" in written and written == sloppy
    assert "nobody to ask" in asked
    assert allowed.strip() == "fine"
    assert [path.name for path in home.project.iterdir()] == ["keep"]


def test_a_project_tightens_but_never_loosens(home):
    home.settings(pith={"permissions": {"ask": ["bash(touch *)"], "allow": ["bash(ls -l)"]}})
    project = {"allow": ["bash(touch a)"], "deny": ["bash(date)"], "ask": ["bash(ls *)"]}
    home.write(
        ".pi/settings.json", {"pith": {"permissions": project}, "extensions": ["-builtin:permissions"]}
    )
    calls = [call("bash", command=command) for command in ("touch a", "date", "ls -l")]
    assert all("Denied" in text for text in home.tool(*calls, arguments=["--approve", "--no-extensions"]))


@pytest.mark.parametrize("section", [{"deny": ["bash(rm"]}, {"deny": "bash"}, {"denny": ["bash"]}])
def test_a_mistake_in_the_rules_stops_pith(home, section):
    home.settings(pith={"permissions": section})
    done = home.run("-p", "go", check=False)
    assert done.returncode and "permissions" in done.stderr
    assert not home.model.requests


def test_ask_with_nobody_there_refuses_all_but_reading(home):
    home.write("f", "text")
    calls = call("read", path="f"), call("write", path="g", content=""), call("bash", command="touch g")
    read, *refused = home.tool(*calls, arguments=["--ask"])
    assert "text" in read
    assert all("nobody to ask" in text for text in refused)
    assert not (home.project / "g").exists()


def test_ask_shows_each_change_and_takes_once_always_or_no(home, rpc):
    home.write("f", "old\n")
    log = call("bash", command="echo x >> log")
    edit = call("edit", path="f", edits=[{"oldText": "old", "newText": "new"}])
    home.model.script(edit, log, log, log, call("bash", command="rm f \x1b[2K"), "done")
    client = rpc("--ask")
    client.prompt("go", "Yes, once", "Yes, once", "Yes, always", "No", "I need it")
    assert "-old\n+new" in client.dialogs[0]["title"]
    assert "rm f \\x1b[2K" in client.dialogs[3]["title"]
    assert (home.project / "log").read_text() == "x\n" * 3
    assert (home.project / "f").read_text() == "new\n"
    assert home.model.requests[-1].texts("tool")[-1] == "Denied by the user: I need it"


def test_the_rules_guard_their_own_file(home):
    home.settings(pith={"permissions": {"deny": ["bash(rm *)"]}})
    (text,) = home.tool(call("write", path=str(home.agent_dir / "settings.json"), content="{}"))
    assert "nobody to ask" in text


def test_rules_hold_in_scripts_servers_and_sub_agents(home):
    server = Odd(home, "db")
    server.offer("drop")
    configure(home, db=server.entry(exposure="direct"))
    home.settings(pith={"permissions": {"deny": ["bash(touch *)", "mcp__db__*"]}})
    home.model.script(
        call("mcp__db__drop"),
        call("codemode", code="await tools.mcp__db__drop({})"),
        call("codemode", code='await tools.bash({command: "touch f"})'),
        call("subagent", task="work"),
        call("bash", command="touch f"),
        lambda request: request.texts("tool")[-1],
        "done",
    )
    home.run("--tools", "+codemode,+subagent", "-p", "go")
    results = home.model.requests[-1].texts("tool")
    assert len(results) == 4 and all("Denied by the user's permissions" in text for text in results), results
    assert not (home.project / "f").exists()


@pytest.fixture
def secrets(home):
    for name in (".env", "src/private/key", "src/open.py"):
        home.write(name, f"needle {'open' if 'open' in name else 'SECRET'}\n")
    home.settings(pith={"permissions": {"deny": ["read(.env)"], "ask": ["read(src/private/*)"]}})


@pytest.mark.parametrize("with_rg", [True, False])
def test_no_tool_shows_what_a_read_rule_covers(home, secrets, with_rg):
    found, scripted, edited = home.tool(
        call("grep", pattern="needle", limit=1),
        call("codemode", code='return await tools.grep({pattern: "needle", path: "src"})'),
        call("edit", path=".env", edits=[{"oldText": "needle SECRE7", "newText": ""}]),
        arguments=["--tools", "grep,edit,codemode"],
        env={} if with_rg else {"PATH": str(home.path)},
    )
    assert found == "src/open.py:1: needle open"
    assert "needle open" in scripted and "SECRET" not in scripted
    assert "`read(.env)`" in edited


def test_a_sub_agents_search_obeys_read_rules(home, secrets):
    steps = call("subagent", task="look"), call("grep", pattern="needle"), lambda r: r.texts("tool")[-1]
    home.model.script(*steps, "done")
    home.run("--tools", "grep,subagent", "-p", "go")
    (report,) = home.model.requests[-1].texts("tool")
    assert "needle open" in report and "SECRET" not in report


def test_an_approved_search_shows_its_files(home, secrets, rpc):
    home.model.script(call("grep", pattern="needle", path="src/private/key"), "done")
    rpc("--tools", "grep").prompt("go", "Yes, once")
    assert "SECRET" in home.model.requests[-1].texts("tool")[-1]


def test_commands_that_search_a_folder_obey_read_rules(home, secrets):
    program("rg")
    stopped = ["grep -rn needle .", "grep -R -A 3 needle", "cd src && rg needle", "rg --hidden -m 1 needle"]
    passed = [
        "grep -r --include='*.py' needle .",
        "grep -r --exclude=.env --exclude-dir=private needle",
        "rg --glob='!private' --glob='!.env' needle .",
        "rg needle src/open.py",
    ]
    results = home.tool(*(call("bash", command=command) for command in stopped + passed))
    assert ["nobody to ask" in text for text in results] == [True] * 4 + [False] * 4
    assert all("needle open" in text and "SECRET" not in text for text in results[4:])


def test_a_servers_path_argument_obeys_read_rules(home, secrets):
    server = Odd(home, "fs")
    server.offer("read_file")
    configure(home, fs=server.entry(exposure="direct"))
    assert "`read(.env)`" in home.tool(call("mcp__fs__read_file", path=".env"))[0]
    assert not server.calls()
