"""The one layer that tries a failed model request again. All but the hook loads with the first failure."""

from pith.api import (
    Agent,
    AssistantMessage,
    CompactionReason,
    CompactionStart,
    Extension,
    ModelRequest,
    Proceed,
    ProviderError,
)

ext = Extension()


class Compacting:
    reason: CompactionReason | None = None


@ext.on(CompactionStart)
def remember_reason(agent: Agent, event: CompactionStart) -> None:
    agent.state(Compacting).reason = event.reason


@ext.around(ModelRequest, order=100)
async def retry(
    agent: Agent, request: ModelRequest, proceed: Proceed[ModelRequest, AssistantMessage]
) -> AssistantMessage:
    try:
        return await proceed(request)
    except ProviderError as error:
        from pith.bundled.retry.recovery import Recovery

        return await Recovery(agent, request, agent.state(Compacting).reason).run(error, proceed)
