"""A footer of one line: the model on the left, and the context used and money spent on the right."""

from pith.api import Agent, Extension, SessionStart
from pith.api.term import clean, spread

ext = Extension()


@ext.on(SessionStart)
def install(agent: Agent, event: SessionStart) -> None:
    def draw(width: int) -> list[str]:
        name = clean(agent.model.id) if agent.model else "no model"
        return [spread(f"~ {name} ~", f"{agent.context_tokens():,} tokens, ${agent.spent:.2f}", width)]

    agent.ui.set_footer(draw)
