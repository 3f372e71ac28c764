import signal
import threading

from support.home import json_lines, wait_for

from pith.testing import Reply, call

ON = ["--tools", "+subagent"]
SCOUT = "---\nmodel: scripted/cheap\ntools: read, bash\n---\nOnly look.\n"


def by_task(**scripts):
    """Each agent follows the script that its first message names."""
    steps = {task: iter(script) for task, script in scripts.items()}
    return lambda request: next(steps[request.texts("user")[0]])


def requests_of(home, task):
    return [request for request in home.model.requests if request.texts("user")[0] == task]


def test_children_run_side_by_side_in_sessions_of_their_own(home):
    both = threading.Barrier(2, timeout=20)

    def meet(answer):
        return lambda request: both.wait() is not None and answer

    home.model.otherwise = by_task(
        go=[[call("subagent", task="a"), call("subagent", task="b")], "done", "again"],
        a=[meet(call("bash", command="echo hi")), "answer a"],
        b=[meet("answer b"), "resumed"],
    )
    events = home.events(*ON, "go")
    assert requests_of(home, "go")[-1].texts("tool") == ["answer a", "answer b"]
    assert any("bash echo hi" in str(event.get("partialResult")) for event in events)
    child = next(e["result"]["details"] for e in events if "answer b" in str(e.get("result")))["sessionFile"]
    assert home.run("-c", "-p", "more").stdout == "again\n"
    assert home.run("--session", child, "-p", "more").stdout == "resumed\n"


def test_a_role_sets_the_model_and_never_widens_the_tools(home):
    provider = home.model.provider | {"models": [{"id": "model"}, {"id": "cheap"}]}
    home.write(home.agent_dir / "models.json", {"providers": {"scripted": provider}})
    home.write(home.agent_dir / "agents/scout.md", SCOUT)
    home.write(".pi/agents/scout.md", "Untrusted instructions")
    home.model.otherwise = by_task(
        go=[call("subagent", task="look", role="scout"), "done"],
        look=[call("bash", command="touch ran"), "seen"],
    )
    home.run("--tools", "read,subagent", "-p", "go")
    child = requests_of(home, "look")[-1]
    assert (child.body["model"], child.tools) == ("cheap", ["read"])
    assert "Only look." in child.texts("system")[0]
    assert not (home.project / "ran").exists()
    assert "- scout" in home.model.requests[0].texts("system")[0]


def test_depth_and_number_are_limited(home):
    home.settings(pith={"subagent": {"maxPerPrompt": 2}})
    home.model.otherwise = by_task(
        go=[call("subagent", task="child"), call("subagent", task="third"), "done"],
        child=[call("subagent", task="grandchild"), "ok"],
        grandchild=["ok"],
    )
    home.run(*ON, "-p", "go")
    assert "subagent" not in requests_of(home, "grandchild")[0].tools
    assert "limit of 2" in home.model.requests[-1].texts("tool")[-1]


def test_a_child_spends_from_the_same_budget(home):
    home.configure_model(cost={"input": 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0})
    costly = Reply(calls=[call("bash", command="true")], usage={"prompt_tokens": 1000})
    free = Reply(calls=[call("subagent", task="child")], usage={"prompt_tokens": 0})
    home.model.otherwise = by_task(go=[free], child=[costly] * 9)
    done = home.run(*ON, "--max-cost", "2.5", "-p", "go", check=False)
    assert (done.returncode, len(requests_of(home, "child"))) == (1, 3)
    (stats,) = [event["data"] for event in home.events("-c", "/session") if event["type"] == "command_result"]
    assert stats["cost"] == 3


def test_stopping_the_parent_stops_the_child(home):
    home.model.otherwise = by_task(
        go=[call("subagent", task="child")], child=[call("bash", command="touch began; sleep 100")]
    )
    process = home.start(*ON, "-p", "go")
    wait_for((home.project / "began").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    for path in home.session_files():
        assert [e for e in json_lines(path.read_text()) if "message" in e][-1]["message"]["isError"]


def test_an_answer_that_was_cut_off_is_not_passed_on_as_whole(home):
    home.model.script(call("subagent", task="list"), Reply("one, two", finish="length"), "done")
    home.run("--tools", "+subagent", "-p", "go")
    [result] = home.model.requests[-1].texts("tool")
    assert "cut off" in result and "one, two" in result
