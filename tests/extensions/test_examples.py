import re
import sys
from contextlib import closing

from support.outside import ROOT, program
from support.rpc import Rpc
from support.sshd import serve_ssh
from support.terminal import Terminal

from pith.testing import Reply, call


def example(name):
    return ["-e", ROOT / "examples/extensions" / f"{name}.py"]


def write(path):
    return call("write", path=path, content="x")


def test_protected_paths(home):
    (home.project / "link").symlink_to(".env")
    (home.project / ".env.test").symlink_to("elsewhere")
    calls = map(write, (".env.local", "link", ".env.test", "a.py"))
    results = home.tool(*calls, arguments=example("protected_paths"))
    assert ["is protected" in result for result in results] == [True, True, True, False]
    assert sorted(path.name for path in home.project.iterdir()) == [".env.test", "a.py", "link"]


def test_plan_mode(home):
    calls = write("PLAN.md"), write("a.py"), call("bash", command="touch b")
    home.tool(*calls, arguments=[*example("plan_mode"), "--plan"])
    assert [path.name for path in home.project.iterdir()] == ["PLAN.md"]
    assert "Plan mode:" in home.model.requests[0].texts("system")[0]
    home.model.script(write("a.py"), "done")
    assert (
        home.run(*example("plan_mode"), "--plan", "-c", "-p", "/plan", "go").stdout
        == "Plan mode is off\ndone\n"
    )
    assert (home.project / "a.py").exists()


def test_the_todo_widget_follows_the_branch(home):
    home.model.script(
        call("todo", items=[{"text": "a"}]), "ok", call("todo", items=[{"text": "a", "done": True}]), "ok"
    )
    rpc = Rpc(home, *example("todo"))
    rpc.prompt("plan")
    rpc.prompt("work")
    rpc("fork", entryId=rpc("get_fork_messages")["messages"][1]["entryId"])
    shown = [record["widgetLines"] for record in rpc.records if "widgetLines" in record]
    assert shown == [["[ ] a"], ["[x] a"], ["[ ] a"]]


def test_question(home):
    ask = call("question", text="Which?", options=["a", "b"])
    assert "Nobody is there" in home.tool(ask, arguments=example("question"))[0]
    home.model.script(ask, "ok")
    rpc = Rpc(home, *example("question"))
    rpc("prompt", message="go")
    rpc.write({"type": "extension_ui_response", "id": rpc.until(method="select")["id"], "value": "b"})
    rpc.until(type="agent_settled")
    assert home.model.requests[-1].texts("tool") == ["b"]


def test_custom_provider(home):
    home.model.script("from the gateway")
    env = {"GATEWAY_URL": home.model.url, "GATEWAY_KEY": "k"}
    for model, answer in [("gateway/coder", "from the gateway\n"), ("echo/echo", "hi\n")]:
        assert home.run(*example("custom_provider"), "--model", model, "-p", "hi", env=env).stdout == answer
    assert [(r.headers["x-team"], r.headers["authorization"]) for r in home.model.requests] == [
        ("tools", "Bearer k")
    ]


def test_custom_compaction(home):
    home.settings(compaction={"keepRecentTokens": 1})
    home.model.script("first answer", "second answer", "ok")
    home.run(*example("custom_compaction"), "-p", "one", "two", "/compact", "three")
    assert "User: one\nUser: two\nYou: first answer" in home.model.requests[2].texts("user")[0]


def test_the_footer_follows_the_conversation_and_the_width(home):
    home.model.script(Reply("Hello", usage={"prompt_tokens": 12_000, "completion_tokens": 345}))
    with closing(Terminal(home, *example("footer"))) as terminal:
        terminal.see("~ model ~").submit("hi")
        terminal.see("12,345 tokens, $0.00")
        terminal.resize(50, 24)
        terminal.until(lambda: "~ model ~" + "12,345 tokens, $0.00".rjust(41) in terminal.lines)
        assert "of 128k" not in terminal.visible


def test_tools_over_ssh(home, tmp_path):
    remote, keys = tmp_path / "remote", tmp_path / "keys"
    remote.mkdir()
    client = serve_ssh(home, keys)
    # ssh finds its configuration by the account's home, not by $HOME.
    home.write(keys / "ssh", f'#!/bin/sh\nexec {program("ssh")} -F {client} "$@"').chmod(0o755)
    results = home.tool(
        call("write", path="new/it's.txt", content="one\n"),
        call("edit", path="new/it's.txt", edits=[{"oldText": "one", "newText": "two"}]),
        call("read", path="new/it's.txt"),
        call("bash", command='pwd; echo "$SSH_CONNECTION"'),
        arguments=[*example("ssh"), "--ssh", f"far:{remote}", "--no-context-files"],
        env={"PATH": f"{keys}:{home.env['PATH']}"},
    )
    assert ((remote / "new/it's.txt").read_text(), results[2].strip()) == ("two\n", "two")
    assert results[3].startswith(f"{remote}\n127.0.0.1")
    assert not list(home.project.iterdir())


def sdk(home, name, *arguments):
    return home.run(ROOT / "examples/sdk" / f"{name}.py", *arguments, command=sys.executable).stdout


def test_sdk_minimal(home):
    home.model.script("It adds.")
    assert (sdk(home, "minimal"), home.session_files()) == ("It adds.\n", [])


def test_sdk_streaming(home):
    home.model.script(call("stock", part="nut"), "Yes.")
    assert sdk(home, "streaming") == "Yes."
    last = home.model.requests[-1]
    assert (last.tools, last.texts("tool"), last.texts("user")[-1]) == (
        ["read", "stock"],
        ["4"],
        "Answer in one line.",
    )


def test_sdk_many(home):
    home.model.otherwise = lambda request: request.texts("user")[0].split()[-1].upper()
    assert sdk(home, "many", "a.py", "b.py") == "a.py: A.PY\nb.py: B.PY\n"


def test_the_first_example_in_the_docs_works_as_written(home):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/extensions.md").read_text(), re.S)[1]
    home.write(home.agent_dir / "extensions/lines.py", source)
    home.write("a.txt", "1\n2\n")
    assert home.tool(call("count_lines", path="a.txt")) == ["2"]
