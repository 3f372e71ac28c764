"""A to-do list that the model keeps. It stays above the editor, and follows the session's branch."""

from msgspec import Struct, to_builtins

from pith.api import Agent, Extension, SessionStart, ToolResult
from pith.api.term import clean

ext = Extension()


class Item(Struct):
    text: str
    done: bool = False


@ext.on(SessionStart)
def show(agent: Agent, event: object = None) -> None:
    lists = agent.session.custom("todo")
    lines = [f"[{'x' if item['done'] else ' '}] {clean(item['text'])}" for item in lists[-1]] if lists else []
    agent.ui.set_widget("todo", lines or None)


@ext.tool(effect="read", concurrent=False)
def todo(agent: Agent, items: list[Item]) -> str:
    """Replace your to-do list, which the user sees."""
    agent.add_entry("todo", to_builtins(items))
    show(agent)
    return f"{sum(item.done for item in items)} of {len(items)} done"


@ext.renderer("todo")
def render(result: ToolResult, width: int, expanded: bool) -> list[str]:
    return [f"To do: {clean(result.text)}"]
