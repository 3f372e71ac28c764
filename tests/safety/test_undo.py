import os
import shutil
import stat
import time

import pytest
from support.home import PITH, wait_for
from support.outside import program

from pith.testing import Reply, call


def bash(command):
    return call("bash", command=command)


def picture(folder, skip=(b".git",)):
    """Every name below a folder, with its mode and its bytes."""
    found = {}
    for parent, folders, files in os.walk(os.fsencode(folder)):
        folders[:] = [name for name in folders if name not in skip]
        for path in (os.path.join(parent, name) for name in folders + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, os.fsencode(folder))] = mode, content
    return found


def prompt(home, *steps, text="go", **options):
    home.model.script(*steps, "done")
    home.run("-c", "-p", text, **options)


def command(home, text, **options):
    done = home.run("-c", "-p", text, **options)
    return done.stdout + done.stderr


def read(home, name):
    return (home.project / name).read_text()


def as_user(action, then):
    """A step in which the user acts while the model thinks."""
    return lambda request: (action(), then)[1]


@pytest.mark.parametrize("in_git", [False, True])
def test_undo_and_redo_are_exact_across_restarts(home, git, in_git):
    for name in (
        "a.txt",
        "gone/deep/b.txt",
        "run.sh",
        "to-folder",
        "to-file/x",
        "-odd\n name*",
        "nested/n.txt",
    ):
        home.write(name, f"{name}\r\nmixed\n".encode())
    home.write(os.fsdecode(b"caf\xe9"), b"\xff\x00")
    home.write(".gitattributes", "* text=auto eol=lf filter=none ident\n")
    (home.project / "empty").mkdir(0o750)
    (home.project / "link").symlink_to("a.txt")
    if in_git:
        git("init", "-q")
        git("add", ".")
        git("commit", "-qm", "first")
        git("init", "-q", cwd=home.project / "nested")
    before, repository = picture(home.project), picture(home.project / ".git")
    prompt(
        home,
        call("edit", path="a.txt", edits=[{"oldText": "mixed", "newText": "edited"}]),
        call("write", path="new/deep/c.txt", content="c"),
        bash("mv gone moved; chmod 700 run.sh; rmdir empty; ln -sf run.sh link; rm ./-odd* caf*"),
        bash("date > nested/n.txt"),
        bash("rm -r to-folder to-file; mkdir to-folder; touch to-folder/y to-file; echo more >> a.txt"),
    )
    after = picture(home.project)
    assert "Restored: a.txt" in command(home, "/undo")
    assert picture(home.project) == before
    command(home, "/redo")
    assert picture(home.project) == after
    assert picture(home.project / ".git") == repository


def test_the_conversation_goes_back_and_forth_too(home):
    for number in "123":
        prompt(home, bash(f"echo {number} > f"), text=f"prompt {number}")
    for text, content in [
        ("/undo", "2\n"),
        ("/undo", "1\n"),
        ("/redo", "2\n"),
        ("/redo", "3\n"),
        ("/undo", "2\n"),
    ]:
        command(home, text)
        assert read(home, "f") == content
    prompt(home, text="other")
    assert home.model.requests[-1].texts("user") == ["prompt 1", "prompt 2", "other"]
    assert "nothing to redo" in command(home, "/redo", check=False)


def test_the_users_changes_survive(home):
    for name in ("before", "thinking", "deleted", "after", "shared"):
        home.write(name, "old")
    prompt(home, bash("exit"))
    home.write("before", "mine")

    def meddle():
        home.write("thinking", "mine")
        home.write("created", "mine")
        home.write("shared", "mine")
        (home.project / "deleted").unlink()

    prompt(home, bash("echo 1 > agent"), as_user(meddle, bash("echo 2 | tee -a agent shared")))
    home.write("after", "mine")
    command(home, "/undo")
    assert {path.name: path.read_text() for path in home.project.iterdir()} == dict.fromkeys(
        ["before", "thinking", "created", "after", "shared"], "mine"
    )


def test_a_conflict_is_never_overwritten_unasked(home):
    home.write("both", "old")
    prompt(home, bash("echo agent | tee both other"))
    home.write("both", "mine")
    assert "Conflict: both" in command(home, "/undo", check=False)
    assert (read(home, "both"), read(home, "other")) == ("mine", "agent\n")
    assert "Left as it is: both" in command(home, "/undo keep")
    assert read(home, "both") == "mine"
    assert not (home.project / "other").exists()
    command(home, "/redo")
    command(home, "/undo overwrite")
    assert read(home, "both") == "old"
    command(home, "/redo")
    assert read(home, "both") == "mine"


def test_an_edit_between_two_of_the_agents_is_a_conflict(home):
    prompt(home, bash("echo 1 > f"), as_user(lambda: home.write("f", "mine\n"), bash("echo 2 >> f")))
    assert "someone else changed it in between" in command(home, "/undo", check=False)


def test_rpc_asks_only_about_conflicts(home, rpc):
    client = rpc()
    home.model.script(bash("echo 1 > f"), "done", bash("echo 2 > f"), "done")
    client.prompt("one")
    client.prompt("two")
    client.command("/undo")
    assert read(home, "f") == "1\n"
    home.write("f", "mine\n")
    client.command("/undo", None)
    assert "-mine" in client.dialogs[0]["title"]
    assert read(home, "f") == "mine\n"
    client.command("/undo", "Undo, and overwrite")
    assert not (home.project / "f").exists()


def test_tree_and_fork_offer_the_files(home, rpc):
    client = rpc()
    for number in "123":
        home.model.script(bash(f"echo {number} > f"), "done")
        client.prompt(number)
    messages = [entry for entry in home.entries() if entry["type"] == "message"]
    prompts = [entry["id"] for entry in messages if entry["message"]["role"] == "user"]
    client.command(f"/tree {prompts[1]}", "Put the files back")
    assert read(home, "f") == "1\n"
    client.command(f"/tree {messages[-1]['id']}", "Put the files back")
    assert read(home, "f") == "3\n"
    client.command(f"/fork {prompts[2]}", "Put the files back")
    assert read(home, "f") == "2\n"
    assert client.request(type="fork", entryId=prompts[1])[-1]["success"]
    assert read(home, "f") == "2\n"


def test_diff_shows_only_the_agents_changes(home):
    home.write("f", "zero\n")
    prompt(home, bash("echo one >> f"))
    home.write("user", "mine\n")
    prompt(home, bash("echo two >> f; printf '\\0' > binary"))
    latest, whole = command(home, "/diff"), command(home, "/diff session")
    assert "+two" in latest and "+one" not in latest and "binary or large" in latest
    assert " zero\n+one\n+two" in whole and "mine" not in whole


def test_it_says_what_it_could_not_cover(home, git):
    home.write(".gitignore", b"\xef\xbb\xbf.env\r\n*.log\r\nbuild/\r\n!\r\n")
    for name in (".env", "app.log", "build/out", "tracked.log"):
        home.write(name, "old")
    home.write("large", b"x" * (11 << 20))
    git("init", "-q")
    git("add", "-f", "tracked.log")
    prompt(
        home,
        call("edit", path=".env", edits=[{"oldText": "old", "newText": "new"}]),
        call("write", path=str(home.path / "outside"), content="new"),
        bash("printf new | tee app.log large build/out tracked.log"),
    )
    said = command(home, "/undo")
    assert read(home, ".env") == read(home, "tracked.log") == "old"
    for name in ("app.log", "large", "build/", str(home.path / "outside")):
        assert f"Not covered: {name} (" in said


def test_files_that_stop_being_ignored_are_not_taken_for_new(home):
    home.write(".gitignore", ".env\ndata/\n")
    for name in (".env", "data/deep/x", "src/y"):
        home.write(name, "precious")
    before = picture(home.project)
    prompt(home, bash("echo src > .gitignore"))
    command(home, "/undo")
    assert picture(home.project) == before


def test_the_only_copy_of_a_moved_file_is_not_removed_unasked(home):
    os.utime(home.write(home.path / "thesis", "precious"), (1e9, 1e9))
    prompt(home, bash("mv ~/thesis ."))
    assert "moved here" in command(home, "/undo", check=False)


def test_undo_never_writes_through_a_link(home):
    home.write("d/f", "old")
    outside = home.write(home.path / "elsewhere" / "f", "new\n")
    prompt(home, bash("echo new > d/f"))
    shutil.rmtree(home.project / "d")
    (home.project / "d").symlink_to(outside.parent)
    assert "symbolic link" in command(home, "/undo overwrite")
    assert outside.read_text() == "new\n"


def test_nothing_that_the_project_configures_is_run(home, git):
    git("init", "-q")
    home.write(".gitignore", "*.log\n")
    home.write(".gitattributes", "* filter=trap diff=trap\n")
    home.write("a.log", "")
    git("add", ".")
    for key in ("core.fsmonitor", "filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv"):
        git("config", key, f"touch {home.path}/ran #")
    prompt(home, bash("echo 1 > f"))
    assert "+1" in command(home, "/diff")
    command(home, "/undo")
    assert not (home.path / "ran").exists()


def test_kill_in_the_middle_of_a_command(home):
    home.write("f", "old")
    home.model.script(bash("echo 1 > done"), bash("echo new > f; echo $$ > ~/pid; sleep 5"))
    process = home.start("-p", "go")
    shell = int(wait_for(lambda: (home.path / "pid").exists() and (home.path / "pid").read_text()))
    process.kill()
    process.wait()
    os.killpg(shell, 9)
    assert "Conflict: f (pith was killed" in command(home, "/undo", check=False)
    command(home, "/undo overwrite")
    assert {path.name: path.read_text() for path in home.project.iterdir()} == {"f": "old"}


def test_an_aborted_command_is_covered(home, rpc):
    client = rpc()
    home.model.script(bash("echo 1 > f; sleep 60"))
    client.request(type="prompt", message="go")
    wait_for((home.project / "f").exists)
    assert "Removed: f" in client.command("/undo")


def test_two_processes_each_undo_their_own(home, rpc):
    first, second = rpc(), rpc()
    for client, name in [(first, "a"), (second, "b"), (first, "c"), (second, "d")]:
        home.model.script(bash(f"echo {name} > {name}"), "done")
        client.prompt("go")
    first.command("/undo")
    first.command("/undo")
    assert sorted(os.listdir(home.project)) == ["b", "d"]


def test_a_lost_store_restores_nothing_stale(home):
    home.write("f", "one")
    prompt(home, bash("printf two > f"))
    (database,) = (home.agent_dir / "pith" / "undo").glob("*.db")
    assert stat.S_IMODE(database.stat().st_mode) == 0o600
    assert stat.S_IMODE(database.parent.stat().st_mode) == 0o700
    database.write_bytes(b"damaged" * 1000)
    prompt(home, bash("printf three > f"))
    command(home, "/undo")
    assert read(home, "f") == "two"
    assert "f (its copy is no longer stored)" in command(home, "/undo")
    assert read(home, "f") == "two"


def test_a_failed_snapshot_is_reported(home):
    home.write(home.agent_dir / "pith" / "undo", "a file in the folder's place")
    home.write("f", "one")
    prompt(home, bash("printf two > f"))
    assert "Not covered: what commands changed" in command(home, "/undo")
    assert read(home, "f") == "two"


def test_a_nearly_full_disk_keeps_the_small_files(home):
    store = home.agent_dir / "pith" / "undo"
    store.mkdir(parents=True)
    home.write("small", "old")
    home.write("large", os.urandom(4 << 20))
    home.model.script(bash("printf new | tee small large"), "done")
    tiny_disk = ["--dev-bind", "/", "/", "--size", str(1 << 20), "--tmpfs", store]
    said = home.run(*tiny_disk, PITH, "-p", "go", "/undo", command=program("bwrap")).stdout
    assert "Not covered: large" in said
    assert (read(home, "small"), read(home, "large")) == ("old", "new")


def test_a_home_directory_is_not_copied(home):
    home.write(home.path / "photo", os.urandom(1 << 20))
    prompt(home, call("write", path="note", content="x"), bash("touch other"), cwd=home.path)
    assert "home directory" in command(home, "/undo", cwd=home.path)
    assert not (home.path / "note").exists()
    assert sum(path.stat().st_size for path in (home.agent_dir / "pith" / "undo").iterdir()) < 100_000


def test_a_prompt_that_changes_nothing_adds_no_entry(home):
    prompt(home, Reply(calls=[bash("echo hi")]))
    assert [entry for entry in home.entries() if entry["type"] == "custom"] == []


def test_it_can_be_turned_off(home):
    home.settings(pith={"undo": {"enabled": False}})
    prompt(home, bash("touch f"))
    assert not (home.agent_dir / "pith" / "undo").exists()
    assert "while undo was off" in command(home, "/undo")


def test_the_files_beside_a_session_file_are_covered(home):
    home.write("src/f", "old")
    home.model.script(bash("rm src/f"), "done")
    home.run("--session", "src/session.jsonl", "-p", "go", "/undo")
    assert sorted(os.listdir(home.project / "src")) == ["f", "session.jsonl"]


async def test_without_change_notices_file_times_tell_who_did_what(home, monkeypatch):
    monkeypatch.setattr("pith.workspace.watch._LOCAL_DISKS", set())
    monkeypatch.setattr("pith.bundled.undo.snapshots._SLOW_SECONDS", -1)
    for name in ("mine", "agent", "folder/deep/f"):
        home.write(name, "old")

    def meddle():
        home.write("mine", "new")
        time.sleep(0.1)

    before = picture(home.project)
    write = call("write", path="agent", content="written")
    home.model.script(bash("exit"), write, as_user(meddle, bash("date >> agent; mv folder moved")), "done")
    async with home.model.start(cwd=str(home.project)) as agent:
        await agent.prompt("go")
        await agent.prompt("/undo")
    assert picture(home.project) == before | {b"mine": (before[b"mine"][0], b"new")}


def test_the_work_of_sub_agents_and_scripts_is_covered(home):
    steps = [bash("touch child"), as_user(lambda: home.write("mine", ""), "child is done")]
    script = call("codemode", code='await tools.write({path: "scripted", content: ""})')
    home.model.script(call("subagent", task="work"), *steps, script, "done")
    home.run("--tools", "bash,write,subagent,codemode", "-p", "go")
    assert sorted(os.listdir(home.project)) == ["child", "mine", "scripted"]
    command(home, "/undo")
    assert os.listdir(home.project) == ["mine"]


def test_a_diff_shows_no_credentials(home):
    key = "sk-" + "k3y" * 12
    home.write(home.agent_dir / "auth.json", {"scripted": {"type": "api_key", "key": key}})
    home.write("config", f"key={key}\n")
    prompt(home, bash("echo more >> config"))
    shown = command(home, "/diff")
    assert "+more" in shown and key not in shown


def test_hard_links_are_kept_and_never_written_through_by_mistake(home):
    (home.project / "twin").hardlink_to(home.write("edited", "old text"))
    home.write("a", "a")
    home.write("b", "b")
    prompt(
        home, call("edit", path="edited", edits=[{"oldText": "old", "newText": "newer"}]), bash("ln -f a b")
    )
    command(home, "/undo")
    assert [read(home, name) for name in ("edited", "twin", "a", "b")] == ["old text", "old text", "a", "b"]
    command(home, "/redo")
    assert read(home, "twin") == "newer text"


def test_a_store_deleted_during_a_command_is_reported(home):
    prompt(home, bash("rm -r ~/.pi/agent/pith/undo; touch f"))
    assert "snapshot from before the command is gone" in command(home, "/undo")


def test_a_path_typed_with_an_at_sign_is_covered(home):
    home.write("f", "old")
    prompt(home, call("edit", path="@f", edits=[{"oldText": "old", "newText": "new"}]))
    assert read(home, "f") == "new"
    command(home, "/undo")
    assert read(home, "f") == "old"


def test_locked_folders_come_back_without_root(home):
    for name in ("locked/f", "closed/g", "opened/precious"):
        home.write(name, "old")
    (home.project / "opened").chmod(0)
    home.model.script(
        bash("date > locked/f; rm closed/g; chmod 555 locked; chmod 0 closed; chmod 755 opened"), "done"
    )
    unprivileged = ["--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--cap-drop", "ALL"]
    said = home.run(*unprivileged, PITH, "-p", "go", "/undo", command=program("bwrap")).stdout
    (home.project / "opened").chmod(0o755)
    assert read(home, "locked/f") == read(home, "opened/precious") == "old"
    assert "Not covered: closed/" in said
