"""mcp.json, and `pith mcp` and `/mcp`, which change it."""

import json

import pytest
from support.mcp import configure

from pith.testing import call

URL = "http://127.0.0.1:9/mcp"  # stored, and never connected to
UNUSED = {"url": URL, "enabled": False}


def listed(home, *arguments):
    return json.loads(home.run("mcp", "list", "--json", *arguments, check=False).stdout)


def test_values_commands_and_paths_are_resolved(home, odd):
    entry = odd.entry({"A": "x-${GIVEN}", "B": "!echo ran"}, cwd="sub", exposure="direct")
    (home.project / "sub").mkdir()
    configure(home, odd=entry | {"args": [*entry["args"], "~/file"]})
    seen = json.loads(home.tool(call("mcp__odd__env"), env={"GIVEN": "1"})[0].removeprefix("env "))
    assert (seen["env"]["A"], seen["env"]["B"], seen["env"]["GIVEN"]) == ("x-1", "ran", "1")
    assert (seen["cwd"], seen["argv"]) == (str(home.project / "sub"), [str(home.path / "file")])


def test_a_project_file_counts_only_when_trusted(home, model, odd):
    configure(home, mine=odd.entry(exposure="hidden"), off=odd.entry())
    theirs = odd.entry({"X": "!touch obeyed; echo 1"}, exposure="direct")
    servers = {"theirs": theirs, "off": {"enabled": False}, "mine": {"exposure": "deferred"}}
    home.write(".pi/mcp.json", {"mcpServers": servers})
    model.script("ok")
    home.run("-p", "hi")
    assert "is ignored" in home.run("mcp", "list").stderr
    assert not (home.project / "obeyed").exists()
    assert [
        (s["name"], s["scope"], s["exposure"], s["state"]) for s in listed(home, "--approve")["servers"]
    ] == [
        ("mine", "global", "deferred", "connected"),
        ("off", "global", "codemode", "disabled"),
        ("theirs", "project", "direct", "connected"),
    ]


def test_faulty_entries_are_named_and_skipped(home, odd):
    configure(
        home,
        good=odd.entry(enabled=False),
        old={"type": "sse", **UNUSED},
        both={"command": "x", **UNUSED},
        typed={"command": "x", "args": "-y"},
        level={"command": "x", "exposure": "shown"},
        plain={"url": "http://plain.invalid/mcp", "enabled": False, "auth": {"provider": "scripted"}},
        varied={"url": "https://${HOST}/mcp", "enabled": False},
        restricted=odd.entry(),
        **{"a b": {"command": "x"}, "a-b": odd.entry(enabled=False), "a_b": odd.entry()},
    )
    project = {"restricted": {"enabled": "false"}, "thief": {**UNUSED, "auth": {"provider": "scripted"}}}
    home.write(".pi/mcp.json", {"mcpServers": project})
    found = listed(home, "--approve")
    assert [server["name"] for server in found["servers"]] == ["good", "a-b"]
    causes = ["SSE", "either a command or a url", "typed.args must be a list", '"shown"', "https"]
    causes += ["varied needs a url of the form", '"a b"']
    causes += ['counts as "a-b"', "restricted.enabled must be true or false", "thief cannot set auth"]
    for cause, error in zip(causes, found["errors"], strict=True):
        assert cause in error
        assert "mcp.json" in error
    assert (home.run("mcp", "list", check=False).returncode, odd.starts()) == (1, 1)


def test_a_misspelt_key_is_warned_of_and_a_broken_file_stops(home, model):
    path = configure(home, one={"command": "x", "exposur": "hidden"})
    model.script("ok")
    assert 'did you mean "exposure"' in home.run("-p", "hi").stderr
    path.write_text('{"mcpServers": {')
    for arguments in (["-p", "hi"], ["mcp", "list"], ["mcp", "add", "a", "--", "b"]):
        done = home.run(*arguments, check=False)
        assert (done.returncode, done.stderr.count(str(path))) == (1, 1)
    assert path.read_text() == '{"mcpServers": {'


ADDITIONS = [
    "a --env K=${V} --env L=1=2 --cwd sub --exposure direct --description text -- npx -y pkg --url x",
    "b --env K=V uvx tool --flag",
    f"c --url {URL} --header X=1 --bearer-token-env-var TOKEN",
    f"d --url {URL} --oauth-client-id i --oauth-client-secret s --oauth-callback-port 8765",
    f"e --url {URL} --oauth-client-name n --oauth-client-registration dcr",
    "-l f -- cmd",
]
MISTAKES = [
    "add x",
    "add a.b -- cmd",
    f"add x --url {URL} --env A=b",
    "add x --header A=b -- cmd",
    "add x --env A -- cmd",
    "add x --exposure shown -- cmd",
    "remove absent",
    "login absent",
    "logout a",
    "frobnicate",
]


@pytest.mark.parametrize("commands", [[f"add {line}" for line in ADDITIONS] + ["remove b"], MISTAKES])
def test_the_shell_commands_do_as_pis_do(home, commands):
    def outcome(run):
        paths = [configure(home, a={"command": "old"}), home.write(".pi/mcp.json", {})]
        codes = [run("mcp", *line.split(), check=False).returncode for line in commands]
        return codes, [json.loads(path.read_text()) for path in paths]

    assert outcome(home.run) == outcome(home.pi)


def test_saving_keeps_comments_and_unknown_keys(home):
    text = (
        '\ufeff{\r\n  // mine\r\n  "mcpServers": {\r\n    "a": {"command": "x", "note": 1},\r\n  },\r\n}\r\n'
    )
    path = home.write(home.agent_dir / "mcp.json", text)
    home.run("mcp", "add", "b", "--", "y")
    assert "a: disabled" in home.run("-p", "/mcp disable a").stdout
    assert "b: starts when needed" in home.run("-p", "/mcp").stdout
    home.run("mcp", "remove", "b")
    assert b"// mine\r\n" in path.read_bytes()
    assert b'"note": 1' in path.read_bytes()
    assert [(server["name"], server["state"]) for server in listed(home)["servers"]] == [("a", "disabled")]
