"""Keeps the conversation inside the model's window."""

from pith.api import (
    Agent,
    AssistantMessage,
    CompactionResult,
    Extension,
    ModelRequest,
    PithError,
    Proceed,
    ProviderError,
    replace,
)
from pith.bundled.compaction.budget import Budget

ext = Extension()

Send = Proceed[ModelRequest, AssistantMessage]


class Setback:
    """After a failure, the threshold is not tried again until the context has grown some more."""

    tokens = 0


@ext.around(ModelRequest, order=-50)
async def keep_in_window(agent: Agent, request: ModelRequest, proceed: Send) -> AssistantMessage:
    if request.purpose != "turn" or not agent.auto_compaction:
        return await proceed(request)
    budget, tokens, setback = Budget.of(agent, request.model), agent.context_tokens(), agent.state(Setback)
    if tokens > budget.limit and not setback.tokens <= tokens < setback.tokens * 1.05:
        from pith.bundled.compaction.compactor import Compactor

        compactor = Compactor(agent, budget, "threshold", tokens)
        try:
            if compactor.worthwhile:
                await compactor.run()
        except PithError:
            setback.tokens = tokens  # An event has told of it, and the request may still fit.
        request = replace(request, messages=agent.session.context.messages)
    try:
        return await proceed(request)
    except ProviderError as error:
        if error.kind != "overflow":
            raise
        return await _recover(agent, request, proceed, error)


async def _recover(
    agent: Agent, request: ModelRequest, proceed: Send, overflow: ProviderError
) -> AssistantMessage:
    """By how much it overflowed is unknown, so if dropping old results was not enough, a summary follows."""
    from pith.bundled.compaction.compactor import Compactor

    budget = Budget.of(agent, request.model)
    for may_prune in (True, False):
        tokens = max(agent.context_tokens(), request.model.context_window)
        compactor = Compactor(agent, budget, "overflow", tokens)
        if not compactor.worthwhile:
            break
        try:
            await compactor.run(may_prune=may_prune)
        except PithError as failure:
            raise ProviderError("overflow", f"{overflow} (compaction failed: {failure})") from failure
        try:
            return await proceed(replace(request, messages=agent.session.context.messages))
        except ProviderError as error:
            if error.kind != "overflow" or not compactor.only_pruned:
                raise
    raise overflow


@ext.command
async def compact(agent: Agent, instructions: str | None = None) -> CompactionResult:
    """Replace the older part of the conversation with a summary"""
    from pith.bundled.compaction.compactor import Compactor

    async def work() -> CompactionResult:
        compactor = Compactor(
            agent, Budget.of(agent, agent.require_model()), "manual", agent.context_tokens()
        )
        return await compactor.run(may_prune=False, instructions=instructions)

    return await agent.exclusive(work())
