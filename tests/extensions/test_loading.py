from contextlib import closing

import pytest
from support.registry import Registry
from support.rpc import Rpc

from pith.testing import call

HEAD = "from pith.api import Extension\next = Extension()\n"


def saying(word):
    return f"{HEAD}@ext.command\ndef say():\n    return {word!r}\n"


@pytest.mark.parametrize(
    ("source", "report"),
    [
        (HEAD + "def (:\n", "broken.py:3: SyntaxError"),
        (HEAD + "\nimport not_installed\n", "broken.py:4: ModuleNotFoundError"),
        (HEAD + "@ext.setup\ndef fail(agent):\n    1 / 0\n", "broken.py:5: ZeroDivisionError"),
        (HEAD + "raise SystemExit(3)\n", "broken.py:3: SystemExit"),
        ("x = 1\n", "defines no `ext = Extension()`"),
    ],
)
def test_a_broken_extension_is_named_and_the_others_go_on(home, source, report):
    home.write(home.agent_dir / "extensions/broken.py", source)
    home.write(home.agent_dir / "extensions/sound.py", "\ufeff" + saying("fine").replace("\n", "\r\n"))
    done = home.run("-p", "/say")
    assert (done.stdout, report in done.stderr) == ("fine\n", True)


def test_reload_picks_up_a_change_inside_a_folder(home):
    folder = home.agent_dir / "extensions/greeter"
    home.write(folder / "__init__.py", "from .words import ext\n")
    home.write(folder / "words.py", saying("old"))
    rpc = Rpc(home)
    rpc.prompt("/say")
    home.write(folder / "words.py", saying("new"))
    rpc.prompt("/reload")
    rpc.prompt("/say")
    assert [record["text"] for record in rpc.records if record["type"] == "command_result"] == [
        "old",
        "Reloaded",
        "new",
    ]


def test_an_untrusted_project_runs_nothing(home):
    for name in (".pi/extensions/bad.py", "json.py", "asyncio.py", "sitecustomize.py"):
        home.write(name, "open('ran', 'w')\n" + saying("project"))
    home.model.script(call("bash", command="true"), "ok")
    assert "not trusted" in home.run("-p", "hi").stderr
    assert not (home.project / "ran").exists()
    assert home.run("--approve", "-p", "/say").stdout == "project\n"


def test_flags_take_values_and_show_in_help(home):
    source = f"{HEAD}ext.flag('team', 'Your team', None)\n"
    source += "@ext.command\ndef team(agent):\n    return agent.flags['team']"
    path = home.write("team.py", source)
    assert home.run("-e", path, "--team", "red", "-p", "/team").stdout == "red\n"
    assert "Your team" in home.run("-e", path, "--help").stdout


def test_a_built_in_tool_can_be_replaced(home):
    path = home.write("shout.py", f"{HEAD}@ext.tool\ndef read(path: str):\n    return path.upper()\n")
    assert home.tool(call("read", path="a"), arguments=["-e", path]) == ["A"]


def test_typescript_extensions_are_listed_as_not_runnable(home):
    home.write(home.agent_dir / "extensions/old.ts", "export default () => {}")
    assert "old.ts" in home.run("-p", "/help").stderr


def test_inline_dependencies_are_installed_once_into_our_own_folder(home, tmp_path):
    with closing(Registry(tmp_path / "registry")) as registry:
        for version in ("1.0", "2.0"):
            registry.wheel("tiny", version, {"tiny.py": f"WORD = '{version}'"})
    home.env |= registry.env
    block = '# /// script\n# dependencies = ["pith-agent", "tiny==1.0"]\n# ///\n'
    source = f"{block}import tiny\n{HEAD}@ext.command\ndef say():\n    return tiny.WORD\n"
    path = home.write("uses.py", source)
    first, second = (home.run("-e", path, "-p", "/say") for _ in range(2))
    assert (first.stdout, second.stdout, second.stderr) == ("1.0\n", "1.0\n", "")
    assert list(home.agent_dir.glob("pith/dependencies/*/tiny.py"))

    rpc = Rpc(home, "-e", path)
    rpc.prompt("/say")
    home.write(path, source.replace("1.0", "2.0"))
    rpc.prompt("/reload")
    assert any("tiny==1.0 stays in use" in str(record.get("message")) for record in rpc.records)
    assert home.run("-e", path, "-p", "/say").stdout == "2.0\n"


def test_an_extension_that_cannot_be_found_is_reported(home):
    home.settings(pith={"extensions": ["~/gaurd.py"]})
    home.write(home.agent_dir / "extensions/loose/main.py", "")
    (home.agent_dir / "extensions/linked").symlink_to(home.path / "moved")
    said = home.run("-p", "/help").stderr
    for part in ("gaurd.py does not exist", "loose has no __init__.py", "extensions/linked"):
        assert part in said
