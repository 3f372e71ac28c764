"""One compaction: drop the bodies of old tool results if that frees enough, else summarise."""

import asyncio

from pith.api import (
    Agent,
    AssistantMessage,
    Compact,
    CompactionEnd,
    CompactionReason,
    CompactionResult,
    CompactionStart,
    CompactionSummaryMessage,
    Message,
    PithError,
    SystemMessage,
    ToolResultMessage,
    Usage,
    explain,
    replace,
    text_of,
)
from pith.api.llm import estimate_tokens
from pith.api.summary import summarize
from pith.bundled.compaction import carried
from pith.bundled.compaction.budget import Budget

_INSTRUCTIONS = """\
The transcript is the older part of a coding session, and is about to be replaced by your notes.
Do not continue it. Write what someone needs to carry on without it, under these headings: Goal,
Constraints and preferences, Done, In progress, Decisions and why, Next. Keep what still holds of any
earlier notes. Keep exact paths, names, commands and error messages. Be brief."""
_BULKY_TOKENS = 250
_ENOUGH = 0.7  # of the limit. Every edit costs the provider's cache, so each must buy many turns.
_LEAST_GAIN = 0.05


class Compactor:
    """`tokens` is the context's true size as far as it is known; estimates are scaled to match it."""

    def __init__(self, agent: Agent, budget: Budget, reason: CompactionReason, tokens: int) -> None:
        self._agent = agent
        self._budget = budget
        self._reason = reason
        self._before = agent.context_tokens()
        self._messages = list(agent.session.context.messages)
        self._ids = list(agent.session.context.entry_ids)
        estimates = [0 if _failed(message) else estimate_tokens(message) for message in self._messages]
        self._scale = max(tokens / (sum(estimates) or 1), 1)
        self._sizes = [estimate * self._scale for estimate in estimates]
        self._cut = self._find_cut()
        self._request = self._find_request()
        self._usage: Usage | None = None
        self.only_pruned = False

    def _find_cut(self) -> int:
        """Where the kept part starts: never at a result, and never after the latest message."""
        cut, kept = len(self._messages), 0.0
        for index in reversed(range(len(self._messages))):
            message = self._messages[index]
            kept += self._sizes[index]
            if isinstance(message, CompactionSummaryMessage):
                break
            if not isinstance(message, ToolResultMessage | SystemMessage) and not _failed(message):
                if kept > self._budget.keep and cut < len(self._messages):
                    break
                cut = index
        return cut

    def _find_request(self) -> list[int]:
        """An earlier part of the request that can never fit, such as a huge paste, gets summarised."""
        request = carried.request_indexes(self._messages)
        while len(request) > 1 and sum(self._sizes[index] for index in request) > self._budget.limit:
            largest = max(request[:-1], key=self._sizes.__getitem__)
            if self._sizes[largest] < self._budget.keep:
                break
            request.remove(largest)
        return request

    def _old(self) -> list[int]:
        """What a summary would newly take the place of."""
        lasting = SystemMessage | CompactionSummaryMessage
        return [index for index in range(self._cut) if not isinstance(self._messages[index], lasting)]

    @property
    def _gain(self) -> float:
        return sum(self._sizes[index] for index in self._old() if index not in self._request)

    @property
    def worthwhile(self) -> bool:
        """False when the prompt and the request alone fill the window, which no summary can mend."""
        least = self._budget.limit * _LEAST_GAIN if self._reason == "threshold" and self._last_in_vain else 0
        return self._gain > least or bool(self._clips(0))

    @property
    def _last_in_vain(self) -> bool:
        """There was a compaction before, and the provider's next count did not show that it was enough."""
        start = self._agent.session.context.measured_from
        counts = (m.usage.prompt_tokens for m in self._messages[start:] if isinstance(m, AssistantMessage))
        return start > 0 and not 0 < next(counts, 0) <= self._budget.limit

    async def run(self, *, may_prune: bool = True, instructions: str | None = None) -> CompactionResult:
        emit, reason = self._agent.hooks.emit, self._reason
        emit(CompactionStart(reason))
        try:
            result = (self._prune() if may_prune else None) or await self._summarize(instructions)
        except asyncio.CancelledError:
            emit(CompactionEnd(reason, aborted=True, will_retry=False))
            raise
        except Exception as error:
            emit(CompactionEnd(reason, aborted=False, will_retry=False, error_message=explain(error)))
            raise
        emit(CompactionEnd(reason, aborted=False, will_retry=reason == "overflow", result=result))
        return result

    def _results(self, indexes: range) -> dict[int, ToolResultMessage]:
        found = {index: self._messages[index] for index in indexes}
        return {index: message for index, message in found.items() if isinstance(message, ToolResultMessage)}

    def _prune(self) -> CompactionResult | None:
        bulky = {
            index: result
            for index, result in self._results(range(self._cut)).items()
            if estimate_tokens(result) > _BULKY_TOKENS and not carried.context_files(result.details)
        }
        stubs = {
            index: f"[Old {result.tool_name} output, dropped to save room.]"
            for index, result in bulky.items()
        }
        freed = sum(self._sizes[index] - len(stub) / 3 * self._scale for index, stub in stubs.items())
        if not stubs or sum(self._sizes) - freed > self._budget.limit * _ENOUGH:
            return None
        self._agent.session.add_context_edits({self._ids[index]: stub for index, stub in stubs.items()})
        self.only_pruned = True
        return self._result(f"Dropped the bodies of {len(stubs)} old tool results.", self._ids[0])

    def _clips(self, summary_tokens: int) -> dict[str, str]:
        """Shortened forms of the latest results, if they alone are too much for the window."""
        recent = self._results(range(self._cut, len(self._messages)))
        prompt = sum(
            size for size, m in zip(self._sizes, self._messages, strict=True) if isinstance(m, SystemMessage)
        )
        if not recent or prompt + summary_tokens + sum(self._sizes[self._cut :]) <= self._budget.limit:
            return {}
        share = max(self._budget.limit // 2 // len(recent), _BULKY_TOKENS)
        clips = {}
        for index, result in recent.items():
            if self._sizes[index] > share and estimate_tokens(result) > 2 * _BULKY_TOKENS:
                text = text_of(result.content)
                half = int(len(text) * share / self._sizes[index] / 2)
                note = "[Cut here to fit the context window. Ask for less at a time.]"
                clips[self._ids[index]] = f"{text[:half]}\n{note}\n{text[len(text) - half :]}"
        return clips

    async def _summarize(self, instructions: str | None) -> CompactionResult:
        agent, session = self._agent, self._agent.session
        if self._reason == "manual" and not self._old():
            raise PithError("Nothing to compact: the whole conversation is in the recent part that is kept")
        if self._reason != "manual" and not self._gain:
            session.add_context_edits(self._clips(0))
            return self._result("Shortened the latest tool results.", self._ids[0])
        old = [_notes_only(m) for m in self._messages[: self._cut] if not isinstance(m, SystemMessage)]
        notes = await agent.hooks.run(Compact(old, self._reason, instructions), self._ask)
        if not isinstance(notes, str) or not notes.strip():
            raise PithError(f"An extension that wraps Compact returned {notes!r}, not a summary")
        request = [index for index in self._request if index < self._cut]
        summary, details = await carried.attach(agent, notes, self._messages[: self._cut], self._ids, request)
        first_kept = self._ids[self._cut] if self._cut < len(self._ids) else None
        entry = session.add_compaction(summary, first_kept, self._before, details=details, usage=self._usage)
        if clips := self._clips(len(summary) // 4):
            session.add_context_edits(clips)
        images = carried.images_again(self._messages, request)
        if images and estimate_tokens(images) <= self._budget.keep:
            session.add_message(images)
        return self._result(summary, entry.first_kept_entry_id, details)

    async def _ask(self, compact: Compact) -> str:
        focus = f"\nAbove all: {compact.instructions}" if compact.instructions else ""
        notes, self._usage = await summarize(
            self._agent, compact.messages, _INSTRUCTIONS + focus, "compaction"
        )
        return notes

    def _result(self, summary: str, first_kept: str, details: object = None) -> CompactionResult:
        after = self._agent.context_tokens()
        return CompactionResult(summary, first_kept, self._before, after, self._usage, details or {})


def _failed(message: Message) -> bool:
    return isinstance(message, AssistantMessage) and message.stop_reason == "error"


def _notes_only(message: Message) -> Message:
    if isinstance(message, CompactionSummaryMessage):
        return replace(message, summary=carried.detach(message.summary))
    return message
