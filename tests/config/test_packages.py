import json
import os
import signal
import subprocess
import sys
import sysconfig
from contextlib import closing

import pytest
from support.home import wait_for
from support.outside import ROOT, npm_package, program
from support.registry import Registry
from support.terminal import Terminal

PROMPT = {"prompts/hello.md": "hello 1"}
EXTENSION = """\
import helper
from pith.api import Extension

ext = Extension()

@ext.command
def answer() -> str:
    return f"answer {helper.VALUE}"
"""


@pytest.fixture
def registry(home, tmp_path):
    program("npm")
    sources = Registry(tmp_path / "registry")
    home.env |= sources.env
    yield sources
    sources.close()


def saved(home):
    return json.loads((home.agent_dir / "settings.json").read_text())


def expand(home, text, *arguments, run=None, **options):
    home.model.script("ok")
    (run or home.run)(*arguments, "-p", text, **options)
    return home.model.requests[-1].texts("user")[-1]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_two_real_packages_from_npm(home, registry):
    registry.mirror(npm_package("packages", "pi-subagents").parent)
    said = home.run("install", "npm:pi-subagents@0.88.1", "npm:@baochunli/pi-collaborating-agents").stdout
    assert "2 skills, 6 templates" in said and "not runnable" in said
    assert "src/app.py" in expand(home, "/parallel-review src/app.py")
    assert expand(home, "/skill:collaborating-agents-system go").endswith("</skill>\n\ngo")
    assert "- council-mode (" in home.model.requests[-1].texts("system")[0]
    assert str(home.agent_dir / "npm/node_modules/pi-subagents") in home.pi("list").stdout


def test_npm_runs_no_scripts_and_keeps_pins(home, registry):
    marker = home.path / "ran"
    for name in ("free", "held"):
        registry.npm(name, "1.0.0", {f"prompts/{name}.md": "one"}, scripts={"postinstall": f"touch {marker}"})
    registry.npm("ranged", "1.0.0", {"prompts/ranged.md": "1.0.0"})
    home.run("install", "npm:free", "npm:held@1.0.0", "npm:ranged@^1")
    for version in ("1.1.0", "2.0.0"):
        registry.npm("ranged", version, {"prompts/ranged.md": version})
    for name in ("free", "held"):
        registry.npm(name, "2.0.0", {f"prompts/{name}.md": "two"})
    home.run("update", "--extensions")
    assert [expand(home, name) for name in ("/free", "/held", "/ranged")] == ["two", "one", "1.1.0"]
    home.run("uninstall", "npm:held")
    assert saved(home) == {"packages": ["npm:free", "npm:ranged@^1"]}
    assert not marker.exists() and not (home.agent_dir / "npm/node_modules/held").exists()


def test_what_pi_installed_loads_and_can_be_removed(home, registry):
    registry.npm("by-pi", "1.0.0", PROMPT)
    registry.commit("me/repo", {"prompts/other.md": "from git"})
    for source in ("npm:by-pi", "https://127.0.0.1/me/repo"):
        home.pi("install", source)
    assert (expand(home, "/hello"), expand(home, "/other")) == ("hello 1", "from git")
    home.run("remove", "npm:by-pi", "git:127.0.0.1/me/repo")
    assert "No packages" in home.pi("list").stdout


def test_a_failed_install_changes_nothing(home, registry):
    before = snapshot(home.agent_dir)
    paths = ("./absent", "", home.write("pack.tgz", ""))
    for source in ("npm:absent", "git:127.0.0.1/no/repo", "pypi:absent", "git:127.0.0.1/../../x", *paths):
        assert home.run("install", source, check=False).returncode == 1
        assert snapshot(home.agent_dir) == before
    registry.npm("pack", "1.0.0", PROMPT)
    home.run("install", "npm:pack")
    before = snapshot(home.agent_dir)
    registry.served[registry.npm("pack", "2.0.0", PROMPT)] = b"cut short"
    assert "npm failed" in home.run("update", "npm:pack", check=False).stderr
    assert snapshot(home.agent_dir) == before


def test_a_new_pin_that_cannot_be_saved_leaves_the_old_version(home, registry):
    for version in ("1.0.0", "2.0.0"):
        registry.npm("pack", version, {"prompts/n.md": version})
        registry.wheel("pack", version, {"pack/prompts/w.md": version})
        registry.commit("me/repo", {"prompts/g.md": version}, tag=version)
    sources = ("npm:pack@", "pypi:pack==", "git:127.0.0.1/me/repo@")
    home.run("install", *(source + "1.0.0" for source in sources))
    (home.agent_dir / "settings.json").chmod(0o444)
    before = snapshot(home.agent_dir)
    for source in sources:
        assert "read-only" in home.run("install", source + "2.0.0", check=False).stderr
        assert snapshot(home.agent_dir) == before


def test_archives_cannot_write_outside_their_folder(home, registry):
    registry.npm("sly", "1.0.0", {**PROMPT, "../../../../escaped": "x"})
    registry.wheel("sly", "1.0", {"../../../escaped": "x"})
    for source in ("npm:sly", "pypi:sly"):
        home.run("install", source, check=False)
    assert (home.agent_dir / "npm/node_modules/sly").exists()
    assert not list(home.path.parent.rglob("escaped"))


def test_git_packages_follow_their_ref_and_keep_the_users_edits(home, registry):
    registry.commit("me/repo", PROMPT, tag="v1")
    registry.commit("me/repo", {"prompts/hello.md": "hello 2"})
    home.run("install", "git:127.0.0.1/me/repo@v1")
    home.write(home.agent_dir / "git/127.0.0.1/me/repo/scripts/__pycache__/x.pyc", "")
    home.run("update", "--extensions")
    assert expand(home, "/hello") == "hello 1"
    home.run("install", "https://127.0.0.1/me/repo")
    assert saved(home) == {"packages": ["https://127.0.0.1/me/repo"]}
    assert expand(home, "/hello", run=home.pi) == "hello 2"
    home.write(home.agent_dir / "git/127.0.0.1/me/repo/prompts/hello.md", "mine")
    assert "changes of your own" in home.run("update", "--extensions", check=False).stderr
    assert expand(home, "/hello") == "mine"


def publish_wheels(registry):
    registry.wheel("helper", "1.0", {"helper.py": "VALUE = 42"})
    files = {"my_tools/__init__.py": EXTENSION, "my_tools/prompts/hello.md": "hello 1"}
    registry.wheel("my-tools", "1.0", files, ["helper"], "[pith.extensions]\ntools = my_tools:ext\n")


def test_pypi_packages_live_under_our_own_key(home, registry):
    publish_wheels(registry)
    for name in ("json.py", "pip.py", "sitecustomize.py"):
        home.write(name, f"open({str(home.path / 'ran')!r}, 'w')")
    home.run("install", "pypi:My_Tools==1.0")
    assert saved(home) == {"pith": {"packages": ["pypi:My_Tools==1.0"]}}
    assert "answer 42" in home.run("-p", "/answer").stdout
    assert expand(home, "/hello") == "hello 1"
    assert expand(home, "still starts", run=home.pi) == "still starts"
    home.run("remove", "pypi:my-tools")
    assert not (home.agent_dir / "pith/pypi/my-tools").exists() and not (home.path / "ran").exists()


def test_a_wheel_needs_no_entry_point_and_the_project_has_no_say(home, registry):
    registry.wheel("plain", "1.0", {"plain/extensions/answer.py": EXTENSION, "helper.py": "VALUE = 7"})
    home.write("uv.toml", "not TOML")
    (home.project / ".pi").mkdir()
    del home.env["UV_NO_CONFIG"]
    home.run("install", "-l", f"pypi:plain @ file://{next(registry.wheels.iterdir())}")
    assert home.run("-a", "-p", "/answer").stdout == "answer 7\n"


@pytest.mark.parametrize("with_uv", [True, False])
def test_pypi_from_an_environment_without_pip(home, registry, tmp_path, with_uv):
    publish_wheels(registry)
    venv, programs = tmp_path / "venv", tmp_path / "programs"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [site] = venv.glob("lib/*/site-packages")
    (site / "pith.pth").write_text(str(ROOT / "src"))
    for entry in os.scandir(sysconfig.get_path("purelib")):
        if entry.name.startswith(("msgspec", "pycurl", "pyjson5")):
            (site / entry.name).symlink_to(entry.path)
    programs.mkdir()
    if with_uv:
        (programs / "uv").symlink_to(program("uv"))
    start = ["-I", "-c", "import sys, pith.cli; sys.exit(pith.cli.main())"]
    home.run(*start, "install", "pypi:my-tools", command=venv / "bin/python", env={"PATH": str(programs)})
    installer = home.agent_dir / "pith/pypi/my-tools/my_tools-1.0.dist-info/INSTALLER"
    assert installer.read_text().strip() == ("uv" if with_uv else "pip")


def test_project_installs_need_trust(home):
    home.write("pack/prompts/hello.md", "hello 1")
    assert "once you trust" in home.run("install", "-l", "./pack").stdout
    assert json.loads((home.project / ".pi/settings.json").read_text()) == {"packages": ["../pack"]}
    assert "not trusted" in home.run("remove", "-l", "./pack", check=False).stderr
    assert expand(home, "/hello", "-a") == "hello 1"
    home.run("remove", "-l", "-a", "./pack")
    assert (home.project / "pack/prompts/hello.md").exists()


def test_missing_packages_are_fetched_at_start_unless_offline(home, registry):
    registry.npm("pack", "1.0.0", PROMPT)
    registry.npm("trial", "1.0.0", {"prompts/try.md": "tried"})
    home.settings(packages=["npm:pack"])
    assert "pith update --extensions" in home.run("-p", "/help").stderr
    online = {"PI_OFFLINE": "0"}
    assert expand(home, "/hello", env=online) == "hello 1"
    assert expand(home, "/try", "-e", "npm:trial", env=online) == "tried"
    assert saved(home) == {"packages": ["npm:pack"]}


def test_config_switches_single_resources(home):
    for name in ("a", "b"):
        home.write(home.path / f"pack/prompts/{name}.md", name)
    home.write(home.agent_dir / "prompts/own.md", "own")
    path = home.write(home.agent_dir / "settings.json", '{"packages": [\n"~/pack" // mine\n]}')

    def on(*arguments):
        return {
            line.split("[x]")[1].split()[0]
            for line in home.run("config", *arguments).stdout.splitlines()
            if "[x]" in line
        }

    everything = on()
    home.run("config", "--disable", "a", "--disable", "prompts/own", "--disable", "builtin:mcp")
    assert everything - on() == {"prompts/a", "prompts/own", "builtin:mcp"}
    home.run("config", "-l", "--enable", "a", "--enable", "own", "--disable", "b")
    assert everything - on("-l", "-a") == {"prompts/b", "builtin:mcp"}
    assert "prompts/b" in on() and "// mine" in path.read_text()


def test_config_on_a_terminal_is_a_picker(home):
    home.write(home.agent_dir / "prompts/own.md", "own")
    with closing(Terminal(home, "config")) as terminal:
        terminal.see("[x] prompts/own").type("prompts/own")
        terminal.gone("builtin:mcp").type(" \r")
        assert (terminal.finish(), terminal.restored) == (0, True)
        assert "[ ] prompts/own" in terminal.text
    assert saved(home) == {"prompts": ["-prompts/own.md"]}


def test_python_packages_by_path_leave_pi_working(home):
    code = "from pith.api import Extension\next = Extension()\next.command(lambda: 'from {0}', name='{0}')"
    home.write("one.py", code.format("one"))
    home.write("two/__init__.py", code.format("two"))
    home.write("three/guard.py", code.format("three"))
    home.write("three/setup.py", "raise SystemExit('not an extension')")
    home.write("three/package.json", {"pith": {"extensions": ["guard.py"]}})
    home.write("four/extensions/four.py", code.format("four"))
    home.run("install", "./one.py", "./two", "./three", "./four")
    done = home.run("-p", "/one", "/two", "/three", "/four")
    assert (done.stdout.split("\n")[:4], done.stderr) == (
        ["from one", "from two", "from three", "from four"],
        "",
    )
    assert expand(home, "still starts", run=home.pi) == "still starts"


def test_an_interrupted_install_leaves_nothing(home):
    slow = home.write(home.path / "slow", f"#!/bin/sh\ntouch {home.path}/started\nexec sleep 60")
    slow.chmod(0o755)
    home.settings(npmCommand=[str(slow)])
    before = snapshot(home.agent_dir)
    process = home.start("install", "npm:pack", start_new_session=True)
    wait_for((home.path / "started").exists)
    os.killpg(process.pid, signal.SIGINT)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0 and snapshot(home.agent_dir) == before
