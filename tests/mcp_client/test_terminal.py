"""`/mcp` and scripts, on a pseudo-terminal."""

import json
from contextlib import closing

from support.home import wait_for
from support.mcp import configure
from support.terminal import Terminal

from pith.testing import call


def test_the_menu_changes_a_server_and_saves_it(home, model, odd):
    path = configure(home, odd=odd.entry())
    home.write(".pi/mcp.json", {})
    model.script("first answer", "second answer")
    with closing(Terminal(home, "--approve", columns=120, rows=40)) as terminal:

        def choose(*steps):
            terminal.editing("").submit("/mcp")
            for shown, typed in [("MCP servers", "odd"), *steps]:
                terminal.until(lambda shown=shown: shown in terminal.visible).submit(typed)

        choose(("Change exposure", "Connect"))
        terminal.see("odd: connected, 11 tools")
        choose(("Change exposure", "Change exposure"), ("deferred", "direct"))
        terminal.see("(direct, global)").submit("hi")
        terminal.answered("first answer")
        choose(("Change exposure", "in this project"))
        terminal.see("odd: disabled").submit("again")
        terminal.answered("second answer")
        wait_for(lambda: not odd.survivors())
    assert ["mcp__odd__echo" in request.tools for request in model.requests] == [True, False]
    assert json.loads(path.read_text())["mcpServers"]["odd"] == odd.entry(exposure="direct")
    assert json.loads((home.project / ".pi/mcp.json").read_text()) == {
        "mcpServers": {"odd": {"enabled": False}}
    }


def test_a_scripts_calls_show_under_it_and_escape_stops_it(home, model, odd):
    configure(home, odd=odd.entry())
    model.script(
        call("codemode", code="await tools.odd.echo({n: 1});\ntools.odd.hang();\nfor (;;) {}"), "after"
    )
    with closing(Terminal(home)) as terminal:
        terminal.editing("").submit("go")
        terminal.see("mcp__odd__hang")
        outer, inner = (
            next(line.index(name) for line in terminal.lines if name in line)
            for name in ("codemode", "mcp__odd__echo")
        )
        assert inner > outer
        terminal.press("escape")
        terminal.gone("to stop").submit("next")
        terminal.answered("after").press("ctrl+d")
        assert terminal.finish() == 0
    assert model.requests[-1].texts("tool")[0].startswith("Aborted")
