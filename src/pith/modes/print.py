"""`-p` and `--mode json`: run the prompts, write the answer or the events, and exit."""

import os
from collections.abc import Callable
from functools import partial

from pith.agent.launch import Launch
from pith.api import (
    UI,
    Agent,
    AutoRetryStart,
    CommandResult,
    CompactionEnd,
    Event,
    ExtensionError,
    Outcome,
    PithError,
    printable,
)
from pith.modes.records import RecordWriter, claim_stdout
from pith.types.output import write_all


async def run(launch: Launch) -> int:
    await (_write_events if launch.flags.get("mode") == "json" else _write_answer)(launch)
    return 0


async def _write_events(launch: Launch) -> None:
    ui, records = UI(), RecordWriter()
    ui.mode = "json"
    try:
        async with await launch.open(ui) as agent:
            records.write(agent.session.header)
            agent.hooks.listen(records.write_event)
            await _submit_all(agent, launch, lambda answer: None)
    finally:
        records.flush()


async def _write_answer(launch: Launch) -> None:
    ui, show = UI(), partial(_show, claim_stdout())
    ui.mode = "print"

    def listen(event: Event) -> None:
        if isinstance(event, CommandResult):
            show(event.text)
        elif isinstance(event, AutoRetryStart):
            wait = f"{event.delay_ms / 1000:.3g} s ({event.attempt}/{event.max_attempts})"
            ui.notify(f"Retrying in {wait}: {event.error_message}")
        elif isinstance(event, CompactionEnd) and event.error_message and event.reason == "threshold":
            ui.notify(f"Compaction failed: {event.error_message}", "warning")
        elif isinstance(event, ExtensionError):
            ui.notify(event.error, "error")

    async with await launch.open(ui) as agent:
        agent.hooks.listen(listen)
        await _submit_all(agent, launch, show)


def _show(stdout: int, text: str) -> None:
    if text:
        text = printable(text) if os.isatty(stdout) else text
        write_all(stdout, text.removesuffix("\n").encode(errors="replace") + b"\n")


async def _submit_all(agent: Agent, launch: Launch, show: Callable[[str], None]) -> None:
    """Show the last answer. The first failure ends it all, since later prompts build on earlier ones."""
    if not launch.prompts:
        raise PithError('No prompt was given. Try: pith -p "Summarise this repository"')
    answer = Outcome()
    for given in launch.prompts:
        outcome = await agent.prompt(given.text, given.images)
        if outcome.aborted:
            raise PithError("The run was aborted")
        if outcome.reply:
            answer = outcome
            if outcome.reply.stop_reason not in ("stop", "toolUse"):
                show(outcome.text)
                cut = outcome.reply.stop_reason == "length"
                cause = outcome.reply.error_message or f"The reply ended with `{outcome.reply.stop_reason}`"
                raise PithError("The reply was cut off at the model's output limit" if cut else cause)
    show(answer.text)
