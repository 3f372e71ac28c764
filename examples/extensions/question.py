"""A tool with which the model asks the user a question."""

from typing import Annotated

from pith.api import Agent, Extension, ToolError

ext = Extension()

OTHER = "Something else"


@ext.tool(effect="read", concurrent=False)
async def question(agent: Agent, text: str, options: Annotated[list[str], "Likely answers"]) -> str:
    """Ask the user something that you cannot find out yourself."""
    if not agent.ui.can_ask:
        raise ToolError("Nobody is there to answer. Decide for yourself, and say what you assumed.")
    answer = await agent.ui.select(text, [*options, OTHER])
    if answer == OTHER:
        answer = await agent.ui.input(text)
    return answer or "The user gave no answer."
