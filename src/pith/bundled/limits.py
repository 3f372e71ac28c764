"""Ends a run that is over its budget, or stuck on a call that keeps failing."""

from collections import Counter

from pith.api import Agent, CustomMessage, Denied, Extension, Proceed, Turn, TurnEnd, encode, text_of

ext = Extension()

_WARN_AT = 3
_STOP_AT = 10


class Failures:
    """How often each call has failed with the same words, since anything last changed."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()
        self.stuck_on: str | None = None


@ext.around(Turn, order=-100)
async def enforce(agent: Agent, turn: Turn, proceed: Proceed[Turn, None]) -> None:
    failures = agent.state(Failures)
    if turn.number == 1:
        failures.counts.clear()
        failures.stuck_on = None
    max_turns, max_cost = agent.flags.get("max_turns"), agent.flags.get("max_cost")
    if max_turns is not None and turn.number > max_turns:
        raise Denied(f"Stopped: reached the limit of {max_turns} turns (--max-turns)")
    if max_cost is not None and agent.root.spent >= max_cost:
        raise Denied(f"Stopped: spent ${agent.root.spent:.4f}, and the limit is ${max_cost:g} (--max-cost)")
    if failures.stuck_on:
        raise Denied(f"Stopped: the same {failures.stuck_on} call failed the same way {_STOP_AT} times")
    await proceed(turn)


@ext.on(TurnEnd)
def count_failures(agent: Agent, turn: TurnEnd) -> None:
    failures = agent.state(Failures)
    for use, result in zip(turn.message.tool_uses, turn.tool_results, strict=False):
        if not result.is_error:
            tool = agent.tools.all.get(use.name)
            if tool and tool.effect != "read":
                failures.counts.clear()
            continue
        key = hash((use.name, encode(use.arguments), text_of(result.content)))
        failures.counts[key] += 1
        if failures.counts[key] >= _STOP_AT:
            failures.stuck_on = use.name
        elif failures.counts[key] == _WARN_AT:
            advice = (
                f"The same {use.name} call has now failed the same way {_WARN_AT} times. Repeating it will "
                f"not help, and the run stops at {_STOP_AT}: try something else, or say what blocks you."
            )
            agent.add_message(CustomMessage("pith.repeated-failure", advice))
