import signal

from support.home import wait_for
from support.mcp import is_running

from pith.testing import call


def write(content, path="a.toy"):
    return call("write", path=path, content=content)


def test_only_new_errors_are_reported_though_lines_move(project, home):
    project.use_fake()
    home.write("a.toy", "bad one\n")
    (result,) = project.run(write("bad two\nfine\nbad one\n"))
    assert result.endswith("New errors, from toy:\na.toy:1: error: this is bad")
    wait_for(lambda: not any(map(is_running, project.pids())))


def test_nothing_happens_while_the_tool_is_off(project, home):
    project.use_fake()
    home.model.script(write("bad"), "done")
    home.run("-p", "/lsp doctor", "go")
    assert home.model.requests[-1].texts("tool") == ["Wrote 3 bytes to a.toy."]
    assert not project.starts.exists()


def test_a_crashed_server_is_started_again_but_not_forever(project):
    project.use_fake()
    crashes = [write("crash", f"{n}.toy") for n in range(5)]
    crashed, again, *_, quiet, last = project.run(
        crashes[0], write("bad"), *crashes[1:], call("lsp", action="symbols", path="a.toy")
    )
    assert crashed.endswith("Not checked for errors: toy exited: out of cheese")
    assert "New errors" in again
    assert quiet == "Wrote 5 bytes to 4.toy." and "/lsp restart" in last
    wait_for(lambda: not any(map(is_running, project.pids())))


def test_restart_stops_the_servers_and_forgets_their_failures(project, home):
    project.use_fake()
    home.model.script([write("crash", f"{n}.toy") for n in range(4)], "done")
    home.model.script(write("bad"), "done", write("bad", "b.toy"), "done")
    home.run("--tools", "+lsp", "-p", "crash it", "/lsp restart", "go", "/lsp restart", "go")
    assert all("New errors" in result for result in home.model.requests[-1].texts("tool")[-2:])
    assert len(project.pids()) == 2 * 5  # each start logs the server and its child
    wait_for(lambda: not any(map(is_running, project.pids())))


def test_edits_do_not_wait_for_a_hanging_server(project):
    project.use_fake(wait=0.5, timeout=100)
    for result in project.run(write("hang"), write("bad", "b.toy")):
        assert result.startswith("Wrote") and result.endswith("the language server is not ready.")
    wait_for(lambda: not project.starts.exists() or not any(map(is_running, project.pids())))


def test_hangs_and_nonsense_are_errors(project, home):
    project.use_fake(timeout=5)
    for text in ("hang", "babble", "fine"):
        home.write(f"{text}.toy", text)
    hung, babbled, odd = project.run(
        call("lsp", action="diagnostics", path="hang.toy"),
        call("lsp", action="diagnostics", path="babble.toy"),
        call("lsp", action="hover", path="fine.toy", symbol="fine"),
    )
    assert hung == "toy did not answer in 5 s and was stopped"
    assert "toy sent something that is not LSP" in babbled
    assert "toy gave an answer that pith cannot read" in odd


def test_work_that_a_question_sets_off_is_waited_for(project, home):
    project.use_fake()
    home.write("a.toy", "lazy")
    assert project.run(call("lsp", action="symbols", path="a.toy")) == ["1: function loaded"]


def test_children_share_the_servers_of_their_parent(project, home):
    project.use_fake()
    home.model.script(call("subagent", task="t"), write("bad"), "child done", write("bad", "b.toy"), "done")
    output = home.run("--tools", "+lsp,+subagent", "-p", "go", "/lsp doctor").stdout
    assert "a.toy:1: error" in home.model.requests[2].texts("tool")[-1]
    assert "b.toy:1: error" in home.model.requests[4].texts("tool")[-1]
    server, _helper = project.pids()
    assert f"toy is running in {home.project} (pid {server})" in output


def test_a_signal_leaves_no_server_behind(project, home):
    project.use_fake()
    home.model.script(write("hang"))
    process = home.start("--tools", "+lsp", "-p", "go")
    pids = wait_for(lambda: project.starts.exists() and project.pids())
    process.send_signal(signal.SIGTERM)
    process.wait(30)
    wait_for(lambda: not any(map(is_running, pids)))


def test_a_server_without_a_command_names_the_setting(project, home):
    home.settings(pith={"lsp": {"servers": {"zig": {"extensions": [".zig"]}}}})
    assert "pith.lsp.servers.zig needs a command" in home.run("-p", "/lsp", check=False).stderr
