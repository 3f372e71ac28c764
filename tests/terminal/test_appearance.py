import json
import re
import subprocess

import pytest
from support.outside import npm_package, program

from pith.term.bindings import ACTIONS
from pith.term.theme import ROLES
from pith.term.theme_file import ThemeFile
from pith.testing import call

TRUE_COLOR = {"COLORTERM": "truecolor"}


def pi_file(relative):
    return npm_package("pi", "@earendil-works/pi-coding-agent") / relative


def theme(accent):
    return {
        "name": "mine",
        "vars": {"a": "b", "b": accent},
        "colors": dict.fromkeys(ROLES, "") | {"accent": "a"},
    }


def test_a_theme_file_applies_and_follows_its_changes(start, home):
    path = home.write(home.agent_dir / "themes" / "mine.json", theme("#f80"))
    home.settings(theme="mine")
    terminal = start(env=TRUE_COLOR)
    assert terminal.cell_at("pith").fg == "ff8800"
    home.write(path, theme("#123456"))
    terminal.until(lambda: terminal.cell_at("❯").fg == "123456")


@pytest.mark.parametrize(
    "accent, problem", [("a", "refers to itself"), ("nope", "'nope' is neither"), (300, "300")]
)
def test_a_broken_theme_is_named_and_pith_goes_on(start, home, accent, problem):
    path = home.write("mine.json", theme(accent))
    terminal = start("--theme", path, "--use-theme", "mine", columns=250)
    assert terminal.text.count("mine.json: colors.accent") == 1 and problem in terminal.text


def test_a_pair_of_themes_follows_the_terminals_background(start):
    terminal = start("--use-theme", "light/dark", env=TRUE_COLOR)
    dark = terminal.cell_at("❯").fg
    terminal.type("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
    terminal.until(lambda: terminal.cell_at("❯").fg != dark).editing("")
    assert sum(bytes.fromhex(terminal.cell_at("❯").fg)) < sum(bytes.fromhex(dark))


@pytest.mark.parametrize("name", ["dark", "light"])
def test_pis_themes_come_out_in_pis_colours(name):
    path = pi_file(f"dist/modes/interactive/theme/{name}.json")
    script = f"""import {{ getResolvedThemeColors }} from {json.dumps(str(path.with_name("theme.js")))};
    console.log(JSON.stringify(getResolvedThemeColors("{name}")))"""
    theirs = json.loads(subprocess.check_output([program("node"), "--input-type=module", "-e", script]))
    file = json.loads(path.read_text())
    for role, color in ThemeFile(name, file["colors"], file["vars"]).resolve().items():
        assert color == pytest.approx(tuple(bytes.fromhex(theirs[role][1:])), abs=2), role


def test_every_action_of_pis_is_known():
    names = json.loads(pi_file("schemas/keybindings.schema.json").read_text())["properties"]
    assert {name for name in names if not name.startswith(("$", "tui.altScreen"))} <= ACTIONS.keys()


def test_keybindings_apply_and_reload(start, home):
    path = home.write(
        home.agent_dir / "keybindings.json", '\ufeff{"app.exit": "ctrl+q", // mine\r\n"app.exi": []}'
    )
    terminal = start(columns=200)
    assert "ctrl+q quits" in terminal.text and "Did you mean app.exit" in terminal.text
    home.write(path, {"app.exit": ["f10", "ctrl+b"]})
    terminal.submit("\x04/reload")
    terminal.see("Reloaded").press("ctrl+b")
    assert terminal.finish() == 0


def test_no_color_at_forty_columns(start, home, model):
    home.write("a.py", "x = 1\n")
    edit = call("edit", path="a.py", edits=[{"oldText": "1", "newText": "'" + "long " * 12 + "tail'"}])
    model.script(edit, "# Title\n\n`code` " + "word " * 20 + "\n\n```python\nimport os\n```\nFinished")
    terminal = start("--use-theme", "dark", columns=40, env={"NO_COLOR": "1"})
    terminal.submit("go")
    terminal.answered("Finished")
    assert terminal.text.count("word") == 20 and "tail'" in terminal.text and "`code`" in terminal.text
    assert not re.search(rb"\x1b\[[349][0-8][;m]", terminal.raw)


def test_quiet_startup_leaves_only_the_editor(start, home):
    home.settings(quietStartup=True)
    assert start().text.split()[0] == "❯"
    assert "/ commands" in start("--verbose").text
