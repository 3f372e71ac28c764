import pytest

from pith.testing import call

EXTENSION = '''
import asyncio
from typing import Literal
from pith.api import Action, Agent, Choice, Extension
from pith.api.term import active_theme

ext = Extension()

@ext.command
async def many(agent: Agent):
    async def rename(value):
        return [Choice(await agent.ui.input(f"Rename {value}"))]
    choices = [f"item {n}" for n in range(100_000)]
    actions = [Action("app.session.rename", "rename", rename)]
    return f"Got {await agent.ui.select('Many', choices, actions=actions)}"

@ext.command
async def ticks(agent: Agent):
    return f"Got {await agent.ui.select_many('Ticks', ['a', Choice('b', current=True), 'c'])}"

@ext.command
async def texts(agent: Agent):
    return f"Got {await agent.ui.input('Key', secret=True)!r} {await agent.ui.edit('Notes', 'x')!r}"

@ext.command
async def both(agent: Agent):
    return f"Got {await asyncio.gather(agent.ui.confirm('First?'), agent.ui.confirm('Second?'))}"

@ext.command
async def long(agent: Agent):
    diff = "@@ -0,0 +1,100 @@\\n" + "".join(f"+added {n}.\\n" for n in range(100))
    await agent.ui.select("Apply?", ["Yes", "No"], diff=diff)

@ext.command
def paint(color: Literal["crimson", "teal"]):
    return f"Painted {color}"

class Counter:
    def __init__(self, done):
        self.done, self.count = done, 0
    def render(self, width):
        return [active_theme().fg("accent", f"Count {self.count} in {width}")]
    def handle(self, key):
        self.count += 1
        if key.name == "enter":
            self.done(self.count)

@ext.command
async def count(agent: Agent):
    return f"Got {await agent.ui.custom(Counter)}"

@ext.shortcut("ctrl+alt+d")
async def decorate(agent):
    """Put things up"""
    agent.ui.set_status("s", "A status")
    agent.ui.set_widget("w", lambda width: [f"Above {width}\\x1b[2J"])
    agent.ui.set_widget("v", ["Below"], below=True)
    agent.ui.set_widget("broken", lambda width: 1 / 0)
    agent.ui.progress("p", "Fetching", 0.5)
    agent.ui.set_title("A title")
    agent.ui.set_editor_text("prefilled")
    print("Stray print")

@ext.command
def footer(agent: Agent):
    agent.ui.set_footer(["My footer"])

@ext.command
def sign_in(agent: Agent):
    agent.ui.notify("Open this:\\nhttps://example.org/" + "x" * 150)

@ext.tool(effect="read")
async def weather(agent: Agent) -> str:
    """The weather."""
    return "rain"

@ext.renderer("weather")
def draw(result, width, expanded):
    return [f"Forecast: {result.text} {expanded}"]
'''


@pytest.fixture
def terminal(start, home):
    home.write(home.agent_dir / "extensions" / "demo.py", EXTENSION)
    return start(rows=30)


def test_the_header_lists_what_was_loaded(terminal):
    assert "Extensions  demo.py" in terminal.text


def test_a_picker_searches_a_hundred_thousand_choices(terminal):
    terminal.submit("/many")
    terminal.see("1/100,000").press("up")
    terminal.see("› item 99999").submit("54321")
    terminal.see("Got item 54321")


def test_an_action_can_ask_and_replace_the_choices(terminal):
    terminal.submit("/many")
    terminal.see("ctrl+r rename").press("down", "ctrl+r")
    terminal.see("Rename item 1").submit("other")
    terminal.see("› other").press("enter")
    terminal.see("Got other")


def test_several_choices_can_be_ticked_and_ordered(terminal):
    terminal.submit("/ticks")
    terminal.see("[x] b").press("down", "down", "tab", "alt+up", "enter")
    terminal.see("Got ['c', 'b']")


def test_a_secret_is_never_drawn_and_an_edit_has_lines(terminal):
    terminal.submit("/texts")
    terminal.see("Key").paste("hunter2\n")
    assert b"hunter2" not in terminal.see("•••••••").raw
    terminal.press("enter")
    terminal.see("Notes").submit("\ny")
    terminal.see(r"Got 'hunter2' 'x\ny'")


def test_questions_at_the_same_time_take_turns(terminal):
    terminal.submit("/both")
    terminal.see("First?").press("enter")
    terminal.see("Second?").press("escape")
    terminal.see("Got [True, False]")


def test_a_question_does_not_catch_keys_meant_for_the_editor(terminal):
    terminal.type("/both\ryes")
    terminal.editing("yes")
    terminal.see("First?").press("escape")
    terminal.see("Second?").press("escape")
    terminal.see("Got [False, False]").editing("yes")


def test_all_of_a_long_diff_can_be_read_before_answering(terminal):
    terminal.submit("/long")
    assert terminal.see("Apply?").text.count("+ added") == 100


def test_commands_and_their_arguments_complete(terminal):
    terminal.type("/pai")
    terminal.see("/paint <color>").press("tab")
    terminal.see("crimson").type("te")
    terminal.gone("crimson").press("tab", "enter")
    terminal.see("Painted teal")


def test_a_custom_component_has_the_keys(terminal):
    terminal.submit("/count")
    terminal.see("Count 0 in 80").submit("ab")
    terminal.see("Got 3")


def test_a_shortcut_puts_things_up_and_a_reload_takes_them_down(terminal):
    terminal.type("\x1b\x04")
    terminal.editing("prefilled").see("Stray print")
    for part in ("A status", "Above 80", "Below", "50% Fetching", "ZeroDivisionError"):
        assert part in terminal.visible
    assert terminal.screen.title == "A title" and b"\x1b[2J" not in terminal.raw
    terminal.submit("\x15/footer")
    terminal.see("My footer").gone("% of ").submit("/reload")
    terminal.see("% of ").gone("Above 80").submit("/hotkeys")
    terminal.see("Put things up")


def test_a_long_url_is_left_whole(terminal):
    terminal.submit("/sign-in")
    terminal.see("example.org").type("draft")
    assert b"https://example.org/" + b"x" * 150 in terminal.editing("draft").raw
    assert "x" * 150 in "".join(terminal.lines) and terminal.text.count("% of ") == 1


def test_a_renderer_draws_a_tools_result(terminal, model):
    model.script(call("weather"), "Finished")
    terminal.submit("go")
    terminal.answered("Finished").see("Forecast: rain False").press("ctrl+o")
    terminal.see("Forecast: rain True")


def test_calls_made_by_a_tool_show_inside_its_block(start, home, model):
    home.write("a.txt", "one\ntwo\n")
    model.script(call("codemode", code="await tools.read({path: 'a.txt'})"), "Finished")
    terminal = start("--tools", "+codemode")
    terminal.submit("go")
    assert "  │ ✓ read a.txt · 2 lines" in terminal.answered("Finished").lines
    terminal.press("ctrl+d")
    terminal.finish()
    assert "  │ ✓ read a.txt" in start("-c").see("Finished").lines
