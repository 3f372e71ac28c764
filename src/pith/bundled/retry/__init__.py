"""The one layer that tries a failed model request again. All but the hooks load with the first failure."""

import re

from pith.api import (
    Agent,
    AssistantMessage,
    CompactionReason,
    CompactionStart,
    Extension,
    ModelRequest,
    Proceed,
    ProviderError,
    replace,
)

ext = Extension()

_MUST_ALTERNATE = r"(?i)(must|should) alternate|role 'user' after role 'tool'|successive user"
_strict_models: set[tuple[str, str]] = set()  # the address and id of each that has said so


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


@ext.around(ModelRequest, order=101)
async def alternate_roles(
    agent: Agent, request: ModelRequest, proceed: Proceed[ModelRequest, AssistantMessage]
) -> AssistantMessage:
    """Only a refusal tells that a server's chat template wants users and replies strictly in turn."""
    model = request.model
    if (model.base_url, model.id) not in _strict_models:
        try:
            return await proceed(request)
        except ProviderError as error:
            curable = model.api == "openai-completions" and not model.compat.requires_alternating_roles
            if not (curable and re.search(_MUST_ALTERNATE, str(error))):
                raise
        _strict_models.add((model.base_url, model.id))
    strict = replace(model, compat=replace(model.compat, requires_alternating_roles=True))
    return await proceed(replace(request, model=strict))
