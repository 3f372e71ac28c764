import os
import shutil
import socket
import sys
import tempfile

import pytest
from support.outside import program

from pith.testing import call
from pith.workspace.confine import Policy, seatbelt


@pytest.fixture
def shell(home):
    program("bwrap")

    def run(*commands, arguments=("--sandbox",), **options):
        return home.tool(*(call("bash", command=c) for c in commands), arguments=arguments, **options)

    return run


def connect(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r}); print('reach' + 'ed')"
    return f'{sys.executable} -c "{code}"'


def test_only_the_project_added_folders_and_temp_are_writable(home, shell):
    added = home.write(home.path / "added" / "f", "").parent
    (home.project / "link").symlink_to(home.path)
    inside, outside, linked = shell(
        f"echo a > f && echo b > {added}/f && echo c > $TMPDIR/f && echo $TMPDIR",
        "echo x > ~/outside",
        "mount -o remount,rw / 2>/dev/null; echo x > link/outside",
        arguments=["--sandbox", "--add-dir", added],
    )
    assert ((home.project / "f").read_text(), (added / "f").read_text()) == ("a\n", "b\n")
    assert "pith-sandbox" in inside and not os.path.exists(inside.strip())
    assert "/add-dir" in outside and "/add-dir" in linked
    assert not (home.path / "outside").exists()
    assert sorted(os.listdir(home.project)) == ["f", "link"]


def test_the_file_tools_obey_the_same_policy(home, shell, git):
    git("init", "-q")
    home.write(home.path / ".ssh" / "id", "the-key")
    (home.project / "key").symlink_to(home.path / ".ssh" / "id")
    (home.project / "out").symlink_to(home.path / "outside")
    refused = [
        *(
            call("read", path=p)
            for p in ("~/.ssh/id", "key", "~/.pi/agent/models.json", "/proc/self/environ")
        ),
        *(
            call("write", path=p, content="x")
            for p in ("~/outside", "out", ".pi/a", ".git/hooks/a", "a/.git/config")
        ),
        call("edit", path=".git/config", edits=[{"oldText": "[core]", "newText": "[x]"}]),
    ]
    *texts, written = home.tool(*refused, call("write", path="fine", content="x"), arguments=["--sandbox"])
    assert all("The sandbox" in text for text in texts), texts
    assert (home.project / "fine").exists(), written


def test_git_works_but_its_hooks_and_config_cannot_change(home, shell, git):
    git("init", "-q")
    git("config", "core.hooksPath", "tools/hooks")
    home.write("tools/hooks/x", "")
    home.write("nested/f", "")
    git("init", "-q", cwd=home.project / "nested")
    config = (home.project / ".git" / "config").read_text()
    *refused, committed = shell(
        "echo x > .git/hooks/pre-commit",
        "echo x > nested/.git/hooks/pre-commit",
        "echo x > tools/hooks/pre-commit",
        "git config core.pager x",
        "mv .git other",
        "mkdir -p .pi/extensions",
        "echo ../other > .git/commondir",
        "git add tools && git -c user.name=a -c user.email=a@example.invalid commit -m sandboxed",
    )
    assert all("[Sandbox:" in text for text in refused), refused
    assert b"sandboxed" in git("log"), committed
    assert (home.project / ".git" / "config").read_text() == config
    assert not [
        *home.project.rglob("pre-commit"),
        *home.project.glob(".pi"),
        *home.project.rglob("commondir"),
    ]


def test_credentials_are_hidden(home, shell):
    for name in (".ssh/id", ".aws/credentials", ".netrc", ".config/gcloud/adc.json", ".claude/key"):
        home.write(home.path / name, "the-key")
    home.write(home.agent_dir / "auth.json", {"openai": {"type": "api_key", "key": "the-key"}})
    home.write(home.agent_dir / "skills" / "note", "a skill")
    home.write(home.path / ".claude/skills/note", " too")
    vendors = {name: {"baseUrl": home.model.url} for name in ("anthropic", "openai", "amazon-bedrock")}
    home.write(home.agent_dir / "models.json", {"providers": {"scripted": home.model.provider, **vendors}})
    env = {"ANTHROPIC_API_KEY": "the-key", "AWS_SECRET_ACCESS_KEY": "the-key", "PLAIN": "plain"}
    count, refused, visible = shell(
        "{ env; cat /proc/*/environ; grep -rh . ~; } 2>/dev/null | grep -ac 'the-ke[y]'",
        "cat ~/.ssh/id",
        "echo $PLAIN; cat ~/.pi/agent/skills/note ~/.claude/skills/note",
        arguments=["--sandbox", "--model", "scripted/model"],
        env=env,
    )
    assert count.split()[0] == "0"
    assert "is hidden" in refused
    assert visible.split() == ["plain", "a", "skill", "too"]


def test_settings_widen_and_narrow_the_policy(home, shell):
    home.write(".env", "password")
    home.write(home.path / ".npmrc", "mirror")
    wider = {"writable": ["~/new/cache"], "visible": ["~/.npmrc"], "keepEnv": ["MY_TOKEN"]}
    home.settings(pith={"sandbox": {**wider, "hidden": [".env"]}})
    _, refused = shell("echo $MY_TOKEN $(cat ~/.npmrc) > ~/new/cache/f", "cat .env", env={"MY_TOKEN": "kept"})
    assert (home.path / "new/cache/f").read_text() == "kept mirror\n"
    assert ".env is hidden" in refused


def test_hidden_folders_in_the_project_cannot_be_renamed_into_view(home, shell):
    home.write(home.path / ".config" / "gcloud" / "adc.json", "the-key")
    assert "the-key" not in shell("mv .config other", "grep -r the-ke. .", cwd=home.path)[1]
    assert (home.path / ".config").exists()


def test_no_network_unless_the_user_allows_it(home, shell):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = connect("AF_INET", server.getsockname())
        assert "network is off" in shell(command)[0]
        home.settings(pith={"sandbox": True})
        home.write(".pi/settings.json", {"pith": {"sandbox": {"enabled": False, "network": True}}})
        assert "network is off" in shell(command, arguments=["--approve"])[0]
        home.settings(pith={"sandbox": {"network": True}})
        assert "reached" in shell(command, arguments=[])[0]


def test_sockets_of_other_programs_are_out_of_reach(shell):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/s")
        server.listen()
        command = connect("AF_UNIX", f"{folder}/s")
        assert "reached" in shell(command, arguments=[])[0]
        assert "reached" not in shell(command)[0]


@pytest.mark.parametrize("with_folder", [False, True])
def test_a_socket_that_goes_as_a_command_starts_does_not_stop_it(home, shell, with_folder):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        os.mkdir(f"{folder}/d")
        server.bind(f"{folder}/d/s")
        server.listen()
        remove = f"rm -rf {folder}/{'d' if with_folder else 'd/s'}"
        script = f'#!/bin/sh\ncase "$*" in *runs*) {remove};; esac\nexec {program("bwrap")} "$@"'
        home.write(home.path / "bin" / "bwrap", script).chmod(0o755)
        (said,) = shell("echo once >> runs; cat runs", env={"PATH": f"{home.path}/bin:{home.env['PATH']}"})
    assert said == "once\n"


def test_background_jobs_outlive_the_call_but_not_pith(home, shell):
    job = "flock lock sh -c 'touch started; sleep 60' > /dev/null 2>&1 &"
    probe = "flock -n lock echo free || echo held"
    assert shell(job, f"until [ -e started ]; do sleep 0.01; done; {probe}")[1].strip() == "held"
    assert shell("flock -w 20 lock echo free", arguments=[])[0].strip() == "free"


@pytest.mark.parametrize("broken", [False, True])
def test_pith_refuses_to_start_without_a_sandbox(home, broken):
    if broken:
        home.write(home.path / "bin" / "bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1").chmod(0o755)
    shutil.copy(program("true"), home.project / "bwrap")
    done = home.run("--sandbox", "-p", "go", env={"PATH": f"{home.project}:{home.path}/bin"}, check=False)
    assert done.returncode and not home.model.requests
    assert ("no namespaces" if broken else "bubblewrap") in done.stderr


def test_a_failed_reload_leaves_no_way_out(home, shell, rpc):
    link = home.path / "bwrap"
    link.symlink_to(program("bwrap"))
    home.env["PATH"] = str(home.path)
    client = rpc("--sandbox")
    client.command("/help")
    home.settings(pith={"sandbox": {"network": "yes"}})
    assert "pith.sandbox.network" in client.command("/reload")
    assert "Read-only" in client.request(type="bash", command=": > ~/outside")[-1]["data"]["output"]
    home.settings()
    link.unlink()
    assert "No sandbox can be had" in client.command("/reload")
    assert not client.request(type="bash", command=": > ~/outside")[-1]["success"]
    assert not (home.path / "outside").exists()


def test_language_servers_run_inside(home, shell):
    script = f'touch ~/outside inside; exec "{program("ty")}" server'
    server = {"command": ["sh", "-c", script], "extensions": ["py"]}
    others = {name: {"enabled": False} for name in ("basedpyright", "pyright", "ty")}
    home.settings(pith={"lsp": {"servers": {"wrapped": server, **others}, "timeout": 100}})
    home.write("a.py", "def greet() -> int: ...\n")
    ask = call("lsp", action="hover", path="a.py", symbol="greet")
    (text,) = home.tool(ask, arguments=["--sandbox", "--approve", "--tools", "lsp"])
    assert "def greet() -> int" in text
    assert (home.project / "inside").exists() and not (home.path / "outside").exists()


def test_add_dir_takes_effect_at_once(home, shell):
    added = home.write(home.path / "added" / "AGENTS.md", "Rules of the added folder").parent
    home.model.script(call("bash", command=f"touch {added}/f"), "done")
    home.run("--sandbox", "-p", "/add-dir ~/added", "go")
    assert (added / "f").exists()
    assert "Rules of the added folder" in home.model.requests[0].texts("system")[0]
    assert "not a folder" in home.run("-p", "/add-dir missing", check=False).stderr


def test_a_seatbelt_profile_puts_deeper_rules_last_and_names_in_parameters():
    policy = Policy({'/p")/.git/config': "read", '/p")': "write", "/key": "none"}, "/t")
    _, profile, *parameters = seatbelt.arguments(policy)
    assert parameters == ["-DP0=/key", '-DP1=/p")', '-DP2=/p")/.git/config', '-DP3=/p")', '-DP4=/p")/.git']
    assert profile.index('file-write* (subpath (param "P1"') < profile.index(
        '(deny file-write* (subpath (param "P2"'
    )
    assert "network" not in profile and '/p"' not in profile


def test_an_added_folder_cannot_be_swapped_for_a_link(home, shell):
    added = home.write("a/added/f", "").parent
    swap = "mv a b && mkdir a && ln -s ~ a/added"
    shell(swap, "touch ~/outside", arguments=["--sandbox", "--add-dir", added])
    assert not (home.path / "outside").exists()
    assert not added.is_symlink()


def test_submodules_and_linked_settings_are_guarded_too(home, shell, git):
    library = home.write(home.path / "library" / "f", "").parent
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(*arguments, cwd=library)
    git("init", "-q")
    git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub")
    home.write("shared/note", "")
    (home.project / ".pi").symlink_to("shared")
    refused = shell(
        "git -C sub config core.pager x",
        "touch .git/modules/sub/hooks/post-checkout",
        "echo gitdir: x > sub/.git",
        "touch .pi/settings.json",
        "rm .pi; mkdir .pi; touch .pi/settings.json",
    )
    assert all("[Sandbox:" in text for text in refused), refused
    assert os.listdir(home.project / ".pi") == ["note"]


def test_a_credential_folder_that_appears_between_calls_is_hidden(home):
    key = home.write(home.path / "dotfiles" / "aws" / "credentials", "SECRET")

    def link_then_read(request):
        (home.path / ".aws").symlink_to(key.parent)
        return call("read", path=str(key))

    home.model.script(call("read", path=str(home.write("f", "text"))), link_then_read, "done")
    home.run("--sandbox", "-p", "go")
    assert "The sandbox hides" in home.model.requests[-1].texts("tool")[-1]
