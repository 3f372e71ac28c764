"""A trial's session as Harbor's totals, and as a trajectory in its format, ATIF."""

from pathlib import Path
from typing import Any

from harbor.models.trajectories import Trajectory

from pith import api
from pith.session import Session, SessionStore, message_of


def report(logs: Path, version: str, context: Any) -> None:
    """The totals include compactions and sub-agents, whose requests are no steps."""
    found = [info for info in SessionStore("", str(logs / "sessions")).list(None) if not info.parent_session]
    if not found:
        return
    with Session.open(found[0].path, writable=False) as session:
        steps, total = _steps(session), _metrics(session.stats().usage)
    context.n_input_tokens, context.n_output_tokens, context.n_cache_tokens, context.cost_usd = total.values()
    trajectory = Trajectory(
        session_id=session.id,
        agent={"name": "pith", "version": version},
        steps=steps,
        final_metrics={f"total_{name}": value for name, value in total.items()},
    )
    (logs / "trajectory.json").write_bytes(api.encode(trajectory.to_json_dict()))


def _steps(session: Session) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = []
    results: dict[str, list[Any]] = {}  # by call id: where its step keeps them
    for entry in session.branch():
        step: dict[str, Any] = {"step_id": len(steps) + 1, "timestamp": entry.timestamp, "source": "system"}
        match message := message_of(entry):
            case api.AssistantMessage(content):
                step |= {
                    "source": "agent",
                    "message": message.text,
                    "model_name": f"{message.provider}/{message.model}",
                    "reasoning_content": "".join(b.thinking for b in content if isinstance(b, api.Thinking)),
                    "tool_calls": [_call(use) for use in message.tool_uses],
                    "observation": {"results": []},
                    "metrics": _metrics(message.usage),
                }
                results |= {use.id: step["observation"]["results"] for use in message.tool_uses}
            case api.ToolResultMessage(id, _, parts):
                results[id].append({"source_call_id": id, "content": api.text_of(parts)})
            case api.UserMessage(said) | api.CustomMessage(_, said):
                step |= {"source": "user", "message": api.text_of(said)}
            case api.SystemMessage(sections=sections):
                step["message"] = "\n\n".join(filter(None, sections.values()))
            case api.CompactionSummaryMessage(summary):
                step["message"] = summary
        steps += [step] * ("message" in step)
    return steps


def _call(use: api.ToolUse) -> dict[str, Any]:
    return {"tool_call_id": use.id, "function_name": use.name, "arguments": use.arguments}


def _metrics(usage: api.Usage) -> dict[str, float]:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
        "cost_usd": usage.cost.total,
    }
