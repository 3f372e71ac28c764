"""The agent loop: ask the model, run its tool calls, and repeat until nothing is left to do."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pith.agent.exchange import Exchange
from pith.agent.operations import ModelRequest, Run, Turn
from pith.agent.toolbox import ABORTED
from pith.types.errors import PithError
from pith.types.events import AgentEnd, AgentStart, MessageEnd, MessageStart, TurnEnd, TurnStart
from pith.types.messages import AssistantMessage, Message, Text, ToolResultMessage, ToolUse

if TYPE_CHECKING:
    from pith.agent.agent import Agent

_ORDER_SECONDS = 0.25
_CUT_OFF = "Not run: the reply hit the output limit, so the arguments may be cut off. Send less at once."
_NOT_RUN = "Not run: the run was stopped first."
_INTERRUPTED = "Interrupted: the program stopped before this call had a result. It may or may not have run."


class Loop:
    """One run. Every tool call gets a result, however the run ends."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._incoming: Sequence[Message] = ()
        self._recorded: set[str] = set()
        self._sections: dict[str, str] | None = None
        self._results: list[ToolResultMessage] = []
        self.aside: list[Message] = []  # added by others, and held so as not to part a call from its result
        self.calls: list[asyncio.Task[ToolResultMessage]] = []  # the model's calls that are under way
        self.reply: AssistantMessage | None = None

    async def run(self, messages: Sequence[Message]) -> None:
        agent = self._agent
        agent.hooks.emit(AgentStart())
        try:
            if not agent.loaded:
                raise PithError("The last reload did not finish. Mend what it reported, and /reload again")
            agent.session.refresh()
            answer_interrupted(agent)
            agent.record_model()
            await agent.hooks.run(Run(messages), self._turns)
        finally:
            self._record_aside()
            agent.show_warnings()
            context = agent.session.context
            kept = zip(context.entry_ids, context.messages, strict=True)
            agent.hooks.emit(AgentEnd([message for id, message in kept if id in self._recorded], False))

    async def _turns(self, run: Run) -> None:
        queues = self._agent.queues
        self._incoming = run.messages
        number = 0
        while self._incoming or self._unfinished or queues:
            number += 1
            await self._agent.hooks.run(Turn(number), self._turn)

    @property
    def _unfinished(self) -> bool:
        """The model has results to read, or its server paused it."""
        return bool(self._results or (self.reply and self.reply.raw_stop_reason == "pause_turn"))

    async def _turn(self, turn: Turn) -> None:
        agent = self._agent
        agent.hooks.emit(TurnStart())
        exchange = Exchange(agent, self._record)
        try:
            await self._declare()
            self._deliver()
            request = ModelRequest(agent.require_model(), agent.session.context.messages, agent.options())
            await self._answer(await exchange.run(request))
        except asyncio.CancelledError:
            self.aside[:0] = self._incoming  # The prompt is kept even if it was not yet delivered.
            raise
        finally:
            if exchange.last:
                self.reply = exchange.last
                agent.hooks.emit(TurnEnd(exchange.last, self._results))
        agent.show_warnings()

    async def _declare(self) -> None:
        """Append whatever changed in the prompt and tools, leaving what was already sent as it was."""
        agent = self._agent
        state = agent.session.context.prompt
        if self._sections is None or {tool.name for tool in agent.tools.declared()} != state.tools.keys():
            self._sections = await agent.extensions.sections()
        if patch := await agent.prompt_patch(self._sections):
            self._record(patch)
        agent.tools.mark_declared()

    def _deliver(self) -> None:
        queues = self._agent.queues
        incoming = [*self._incoming, *queues.take("steer")]
        if not (incoming or self._unfinished):
            incoming += queues.take("followUp")
        self._incoming, self._results = (), []
        self._record_aside()
        for message in incoming:
            self._record(message)

    async def _answer(self, reply: AssistantMessage) -> None:
        uses = reply.tool_uses
        try:
            if reply.stop_reason != "length":
                for group in self._groups(uses):
                    await self._answer_together(group)
        finally:
            self._refuse_rest(uses, _CUT_OFF if reply.stop_reason == "length" else _NOT_RUN)
            places = {use.id: place for place, use in enumerate(uses)}
            self._results.sort(key=lambda result: places[result.tool_call_id])

    def _groups(self, uses: list[ToolUse]) -> Iterator[list[ToolUse]]:
        """Calls that change things go one by one, in order; those between them run side by side."""
        alone = self._agent.tools.runs_alone
        group: list[ToolUse] = []
        for use in uses:
            if group and (alone(use.name) or alone(group[0].name)):
                yield group
                group = []
            group.append(use)
        if group:
            yield group

    async def _answer_together(self, uses: list[ToolUse]) -> None:
        """Results are stored in order, but a slow call holds back no other: a crash would lose those."""
        self.calls = [asyncio.create_task(self._agent.tools.answer(use)) for use in uses]
        try:
            await asyncio.wait(self.calls, timeout=_ORDER_SECONDS)
            while self._record_finished():
                await asyncio.wait(self.calls, return_when=asyncio.FIRST_COMPLETED)
        except BaseException:
            for task in self.calls:
                task.cancel()
            if self.calls:
                await asyncio.wait(self.calls)
            self._record_finished()
            self._refuse_rest(uses, ABORTED)
            raise

    def _record_finished(self) -> bool:
        """Returns whether any call is still running."""
        for task in [task for task in self.calls if task.done()]:
            self.calls.remove(task)
            if not task.cancelled():
                self._record_result(task.result())
        return bool(self.calls)

    def _refuse_rest(self, uses: list[ToolUse], reason: str) -> None:
        answered = {result.tool_call_id for result in self._results}
        for use in uses:
            if use.id not in answered:
                self._record_result(_refusal(use, reason))

    def _record_result(self, result: ToolResultMessage) -> None:
        self._results.append(result)
        self._record(result)

    def _record_aside(self) -> None:
        while self.aside:
            self._record(self.aside.pop(0))

    def _record(self, message: Message, started: bool = False) -> None:
        self._recorded.add(record(self._agent, message, started))


def record(agent: Agent, message: Message, started: bool = False) -> str:
    """Store a message and tell of it. Returns its entry's id."""
    if not started:
        agent.hooks.emit(MessageStart(message))
    entry = agent.session.add_message(message)
    agent.hooks.emit(MessageEnd(message))
    return entry.id


def answer_interrupted(agent: Agent) -> None:
    """Give a result to the calls that a killed process left without one."""
    answered = set()
    for message in reversed(agent.session.context.messages):
        if isinstance(message, ToolResultMessage):
            answered.add(message.tool_call_id)
            continue
        if isinstance(message, AssistantMessage) and message.stop_reason not in ("error", "aborted"):
            for use in message.tool_uses:
                if use.id not in answered:
                    record(agent, _refusal(use, _INTERRUPTED))
        return


def _refusal(use: ToolUse, text: str) -> ToolResultMessage:
    return ToolResultMessage(use.id, use.name, [Text(text)], is_error=True)
