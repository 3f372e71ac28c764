"""How much context a model may be sent, and how much of it a compaction keeps."""

from msgspec import Struct

from pith.api import Agent
from pith.api.llm import Model


class Budget(Struct, frozen=True):
    limit: int
    keep: int

    @classmethod
    def of(cls, agent: Agent, model: Model) -> "Budget":
        settings, window = agent.config.settings.compaction, model.context_window
        reserve, keep = settings.reserve_tokens, settings.keep_recent_tokens
        if own := settings.model_overrides.get(model.key):
            reserve = reserve if own.reserve_tokens is None else own.reserve_tokens
            keep = keep if own.keep_recent_tokens is None else own.keep_recent_tokens
        # The defaults suit large windows, and would leave a small local model no room to work in.
        if reserve == type(settings)().reserve_tokens or reserve >= window:
            reserve = min(reserve, window // 2)
        return cls(window - reserve, min(keep, (window - reserve) // 2))
