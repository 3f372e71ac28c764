"""Compact without asking the model: keep what the user said, and the last thing that the model said."""

from pith.api import (
    Agent,
    AssistantMessage,
    Compact,
    CompactionSummaryMessage,
    Extension,
    UserMessage,
    text_of,
)

ext = Extension()


@ext.around(Compact)
async def keep_the_gist(agent: Agent, compact: Compact, proceed: object) -> str:
    earlier = [m.summary[-4000:] for m in compact.messages if isinstance(m, CompactionSummaryMessage)]
    asked = [f"User: {text_of(m.content)[:500]}" for m in compact.messages if isinstance(m, UserMessage)]
    said = [f"You: {m.text[:2000]}" for m in compact.messages if isinstance(m, AssistantMessage) and m.text]
    return "\n".join([*earlier, *asked, *said[-1:]])
