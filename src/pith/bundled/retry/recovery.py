"""After a failed request: wait and send it again, or send it without what was refused."""

import asyncio

from pith.api import (
    Agent,
    AssistantMessage,
    AutoRetryEnd,
    AutoRetryStart,
    CompactionReason,
    ModelRequest,
    Proceed,
    ProviderError,
    SummarizationRetryAttemptStart,
    SummarizationRetryFinished,
    SummarizationRetryScheduled,
    explain,
)
from pith.bundled.retry.trial import Trial


class Recovery:
    def __init__(self, agent: Agent, request: ModelRequest, compacting: CompactionReason | None) -> None:
        self._agent = agent
        self._settings = agent.config.settings.retry
        self._max_retries = self._settings.max_retries + self._settings.provider.max_retries
        self._trial = Trial(request)
        self._purpose = request.purpose
        self._compacting = compacting if request.purpose == "compaction" else None
        self._retries = 0

    async def run(
        self, error: ProviderError, proceed: Proceed[ModelRequest, AssistantMessage]
    ) -> AssistantMessage:
        try:
            while True:
                if not self._trial.leave_out_more(error):
                    await self._wait(error)
                try:
                    reply = await proceed(self._trial.request)
                    break
                except ProviderError as next_error:
                    error = next_error
        except BaseException as last:
            self._conclude("Retry cancelled" if isinstance(last, asyncio.CancelledError) else explain(last))
            raise
        self._conclude(None)
        self._trial.make_lasting(self._agent)
        return reply

    async def _wait(self, error: ProviderError) -> None:
        """Returns when it is time to retry, or raises the error if that is not to be."""
        if not (error.retryable and self._agent.auto_retry and self._retries < self._max_retries):
            raise error
        delay_ms = self._delay_ms(error)
        self._retries += 1
        emit, summary = self._agent.hooks.emit, self._purpose != "turn"
        scheduled = SummarizationRetryScheduled if summary else AutoRetryStart
        emit(scheduled(self._retries, self._max_retries, delay_ms, str(error)))
        await asyncio.sleep(delay_ms / 1000)
        if summary:
            emit(SummarizationRetryAttemptStart(self._purpose, self._compacting))

    def _delay_ms(self, error: ProviderError) -> int:
        settings = self._settings
        if not error.retry_after:
            return min(settings.base_delay_ms << self._retries, settings.max_agent_delay_ms)
        delay_ms, limit = round(error.retry_after * 1000), settings.provider.max_retry_delay_ms
        if limit and delay_ms > limit * (self._max_retries - self._retries):  # no retry would be late enough
            reason = f"asks for a wait of {error.retry_after:.0f} s, over retry.provider.maxRetryDelayMs"
            message = f"{error} (the server {reason})"
            raise ProviderError(error.kind, message, status=error.status, retry_after=error.retry_after)
        return min(delay_ms, limit or delay_ms)

    def _conclude(self, failure: str | None) -> None:
        if self._retries and self._purpose == "turn":
            self._agent.hooks.emit(AutoRetryEnd(failure is None, self._retries, failure))
        elif self._retries:
            self._agent.hooks.emit(SummarizationRetryFinished())
