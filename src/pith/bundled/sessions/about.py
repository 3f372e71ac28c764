"""`/name` and `/session`."""

from pith.api import Agent, AssistantMessage, Record, SessionInfoChanged


class Named(Record, frozen=True):
    name: str | None

    def __str__(self) -> str:
        return f"Session name: {self.name}" if self.name else "This session has no name. Set one: /name NAME"


def name(agent: Agent, name: str | None = None) -> Named:
    """Name the session, or show its name"""
    if name is not None:
        agent.session.set_name(name)
        agent.hooks.emit(SessionInfoChanged(agent.session.name))
    return Named(agent.session.name)


class Tokens(Record, frozen=True):
    input: int
    output: int
    cache_read: int
    cache_write: int
    total: int


class ContextUsage(Record, frozen=True):
    """`tokens` and `percent` are unknown from a compaction until the next reply."""

    tokens: int | None
    context_window: int
    percent: float | None


class SessionStats(Record, frozen=True, kw_only=True):
    session_file: str | None = None
    session_id: str
    session_name: str | None = None
    user_messages: int
    assistant_messages: int
    tool_calls: int
    tool_results: int
    total_messages: int
    tokens: Tokens
    cost: float
    context_usage: ContextUsage | None = None

    def __str__(self) -> str:
        tokens, context = self.tokens, self.context_usage
        rows = {
            "Name": self.session_name,
            "File": self.session_file or "none (in memory)",
            "Id": self.session_id,
            "Messages": f"{self.user_messages:,} from you, {self.assistant_messages:,} from the model,"
            f" {self.tool_calls:,} tool calls",
            "Tokens": f"{tokens.total:,} ({tokens.input:,} in, {tokens.output:,} out,"
            f" {tokens.cache_read:,} cache read, {tokens.cache_write:,} cache write)",
            "Cost": f"${self.cost:,.4f}",
        }
        if context and context.tokens is not None:
            rows["Context"] = (
                f"{context.tokens:,} of {context.context_window:,} tokens ({context.percent:.0f}%)"
            )
        return "\n".join(f"{title:<9} {value}" for title, value in rows.items() if value)


async def session(agent: Agent) -> SessionStats:
    """Show the session's file, size and cost"""
    current = agent.session
    stats = await current.stats_gently()
    used = stats.usage
    return SessionStats(
        session_file=current.path,
        session_id=current.id,
        session_name=current.name,
        user_messages=stats.user_messages,
        assistant_messages=stats.assistant_messages,
        tool_calls=stats.tool_calls,
        tool_results=stats.tool_results,
        total_messages=stats.total_messages,
        tokens=Tokens(
            used.input, used.output, used.cache_read, used.cache_write, used.prompt_tokens + used.output
        ),
        cost=used.cost.total,
        context_usage=_context_usage(agent),
    )


def _context_usage(agent: Agent) -> ContextUsage | None:
    window = agent.model.context_window if agent.model else 0
    if not window:
        return None
    context = agent.session.context
    replies = (m for m in context.messages[context.measured_from :] if isinstance(m, AssistantMessage))
    if context.measured_from and not any(reply.usage.prompt_tokens for reply in replies):
        return ContextUsage(None, window, None)
    tokens = agent.context_tokens()
    return ContextUsage(tokens, window, 100 * tokens / window)
