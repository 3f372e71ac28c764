"""/context: what fills the model's window, the exact next request, and dropping an item."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal

from pith.api import (
    DROPPED,
    Agent,
    AssistantMessage,
    Cancelled,
    Choice,
    CompactionSummaryMessage,
    Extension,
    Message,
    Pick,
    PithError,
    Record,
    SystemMessage,
    Text,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from pith.api.llm import estimate_tokens

ext = Extension()

_LARGE_TOKENS = 500
_MOST_LISTED = 15
_BAR_CELLS = 20


class Part(Record, frozen=True):
    """`id` is what `/context drop` takes, for a part that can be dropped."""

    kind: Literal["prompt", "context file", "skill", "tool", "result", "message", "conversation"]
    name: str
    tokens: int
    id: str | None = None


class ContextReport(Record, frozen=True):
    """`tokens` is the provider's count where there is one; the parts are estimates."""

    tokens: int
    window: int
    cache_hit_rate: float | None
    parts: list[Part]

    def __str__(self) -> str:
        rate = "" if self.cache_hit_rate is None else f", cache hits {self.cache_hit_rate:.0%}"
        lines = [f"{self.tokens:,} of {self.window:,} tokens ({self.tokens / self.window:.0%}){rate}"]
        largest = max((part.tokens for part in self.parts), default=0) or 1
        for part in self.parts:
            bar = "█" * round(part.tokens / largest * _BAR_CELLS) or "▏"
            handle = f"  [{part.id}]" if part.kind in ("result", "message") else ""
            lines.append(f"{part.tokens:>8,} {bar:<{_BAR_CELLS}} {part.kind}: {part.name}{handle}")
        return "\n".join(lines)


async def _droppable(agent: Agent) -> list[Choice]:
    parts = sorted(await _parts(agent), key=lambda part: -part.tokens)
    return [Choice(p.id, f"{p.kind}: {p.name}", f"{p.tokens:,} tokens") for p in parts if p.id]


@ext.command
async def context(
    agent: Agent,
    action: Literal["request", "drop"] | None = None,
    item: Annotated[str | None, Pick("Drop from the context", _droppable)] = None,
) -> ContextReport | str:
    """Show what fills the context, or the exact next request; or drop an item"""
    model = agent.require_model()
    patch = await agent.prompt_patch()
    if action == "request":
        messages = [
            *agent.session.context.messages,
            *filter(None, [patch]),
            UserMessage([Text("<your prompt>")]),
        ]
        return agent.client.encode(model, messages, agent.options()).decode()
    if action == "drop":
        return await agent.exclusive(_drop(agent, item or await _ask_which(agent)))
    usage = agent.session.stats().usage
    tokens = agent.context_tokens() + (estimate_tokens(patch) if patch else 0)
    rate = usage.cache_read / usage.prompt_tokens if usage.prompt_tokens else None
    return ContextReport(tokens, model.context_window, rate, await _parts(agent))


async def _ask_which(agent: Agent) -> str:
    choices = await _droppable(agent)
    if not agent.ui.can_ask:
        raise PithError(f"/context drop needs one of: {', '.join(choice.value for choice in choices)}")
    if (item := await agent.ui.select("Drop from the context", choices)) is None:
        raise Cancelled
    return item


def _tokens(text: str) -> int:
    return estimate_tokens(UserMessage(text))


async def _parts(agent: Agent) -> list[Part]:
    parts = [
        part for name, text in (await agent.extensions.sections()).items() for part in _section(name, text)
    ]
    for tool in agent.tools.declared():
        parts.append(
            Part("tool", tool.name, estimate_tokens(SystemMessage(tools_added=[tool.spec])), tool.name)
        )
    return parts + _conversation(agent)


def _section(name: str, text: str) -> Iterator[Part]:
    if name.startswith("context:"):
        yield Part("context file", name.removeprefix("context:"), _tokens(text), name)
        return
    if name == "skills":
        entry = r"(?m)^- ([^\s:]+).*\n?"
        yield from (Part("skill", skill[1], _tokens(skill[0])) for skill in re.finditer(entry, text))
        text = re.sub(entry, "", text)
    yield Part("prompt", name, _tokens(text), name)


def _conversation(agent: Agent) -> list[Part]:
    context = agent.session.context
    labels: dict[str, str] = {}
    large: list[Part] = []
    totals: Counter[str] = Counter()
    for id, message in zip(context.entry_ids, context.messages, strict=True):
        if isinstance(message, SystemMessage):
            continue
        tokens = estimate_tokens(message)
        totals[_group(message)] += tokens
        if isinstance(message, AssistantMessage):
            labels = {
                use.id: f"{use.name} {next(iter(use.arguments.values()), '')}" for use in message.tool_uses
            }
        elif tokens >= _LARGE_TOKENS and isinstance(message, ToolResultMessage):
            large.append(
                Part("result", _line(labels.get(message.tool_call_id, message.tool_name)), tokens, id)
            )
        elif tokens >= _LARGE_TOKENS and isinstance(message, UserMessage):
            large.append(Part("message", _line(text_of(message.content)), tokens, id))
    listed = sorted(large, key=lambda part: -part.tokens)[:_MOST_LISTED]
    for part in listed:
        totals["other results" if part.kind == "result" else "other messages"] -= part.tokens
    return listed + [Part("conversation", name, tokens) for name, tokens in totals.items() if tokens]


def _group(message: Message) -> str:
    groups = {
        AssistantMessage: "replies",
        ToolResultMessage: "other results",
        CompactionSummaryMessage: "summary",
    }
    return groups.get(type(message), "other messages")


def _line(text: str) -> str:
    return " ".join(text[:200].split())[:60]


async def _drop(agent: Agent, item: str) -> str:
    session, before = agent.session, agent.context_tokens()
    message = dict(zip(session.context.entry_ids, session.context.messages, strict=True)).get(item)
    if isinstance(message, ToolResultMessage | UserMessage):
        session.add_context_edits({item: "[Dropped from the context by the user.]"})
        return f"Dropped {item}: about {max(before - agent.context_tokens(), 0):,} tokens"
    part = next((part for part in await _parts(agent) if item in (part.id, part.name) and part.id), None)
    if part is None:
        raise PithError(f"There is no `{item}` to drop. /context lists the items.")
    if part.kind == "tool":
        agent.tools.switch(part.name, False)
    else:
        agent.add_entry(DROPPED, part.id)
        await _rewrite_prompt(agent)
    return f"Dropped {part.name}: about {part.tokens:,} tokens"


async def _rewrite_prompt(agent: Agent) -> None:
    """A patch would only be appended. A compaction that keeps every message starts the prompt afresh."""
    session, context = agent.session, agent.session.context
    if not context.prompt.text or not (patch := await agent.prompt_patch()):
        return
    session.add_message(patch)
    summary, details, first_kept = "(No earlier messages were left out.)", None, None
    for id, message in zip(context.entry_ids, context.messages, strict=True):
        if isinstance(message, CompactionSummaryMessage):
            summary, details = message.summary, getattr(session.get(id), "details", None)
        elif not (first_kept or isinstance(message, SystemMessage)):
            first_kept = id
    session.add_compaction(summary, first_kept, agent.context_tokens(), details=details)
