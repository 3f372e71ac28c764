"""The commands that only make sense in a terminal."""

from functools import partial

from pith.api import Agent, AssistantMessage, Command, PithError
from pith.modes.terminal.blocks import Drawn
from pith.modes.terminal.display import Display
from pith.modes.terminal.results import columns
from pith.term.bindings import ACTIONS


def own_commands(display: Display) -> list[Command]:
    async def copy(agent: Agent) -> None:
        """Copy the last answer"""
        from pith.term import clipboard

        replies = (
            m.text for m in reversed(agent.session.context.messages) if isinstance(m, AssistantMessage)
        )
        if not (text := next(filter(None, replies), "")):
            raise PithError("There is no answer to copy yet")
        clipboard.copy(text, display.terminal.write)
        display.flash("Copied the last answer")

    def hotkeys(agent: Agent) -> None:
        """List the keys"""
        keys = display.look.bindings.keys
        rows = {", ".join(keys(action)): purpose for action, (_, purpose) in ACTIONS.items() if purpose}
        for key, shortcut in agent.extensions.shortcuts.items():
            rows[key] = (shortcut.__doc__ or shortcut.__name__).strip().partition("\n")[0]
        rows.pop("", None)
        display.add(Drawn(partial(columns, rows)))

    def quit() -> None:
        """Leave pith"""
        display.close()

    return [Command(function, source="builtin") for function in (copy, hotkeys, quit)]
