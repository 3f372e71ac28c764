"""`/plan` or `--plan`: the model may read anything, but write only PLAN.md, until `/plan` again."""

from pith.api import Agent, Denied, Extension, Proceed, SessionStart, ToolCall, ToolResult

ext = Extension()
ext.flag("plan", "Start in plan mode")


def planning(agent: Agent) -> bool:
    switches = agent.root.session.custom("plan-mode")
    return bool(switches[-1] if switches else agent.flags["plan"])


@ext.on(SessionStart)
def show(agent: Agent, event: object = None) -> None:
    agent.ui.set_status("plan", "planning" if planning(agent) else None)


@ext.command
def plan(agent: Agent) -> str:
    """Switch plan mode on or off"""
    agent.add_entry("plan-mode", not planning(agent))
    show(agent)
    return f"Plan mode is {'on' if planning(agent) else 'off'}"


@ext.shortcut("ctrl+alt+p")
async def toggle(agent: Agent) -> None:
    """Switch plan mode"""
    plan(agent)


@ext.section("plan")
def instructions(agent: Agent) -> str | None:
    return (
        "Plan mode: study the code, write your plan to PLAN.md, and change nothing else."
        if planning(agent)
        else None
    )


@ext.around(ToolCall)
async def only_plan(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    resolve = agent.workspace.resolve
    on_plan = call.name in ("write", "edit") and resolve(call.arguments["path"]) == resolve("PLAN.md")
    if planning(agent) and call.effect != "read" and not on_plan:
        raise Denied("In plan mode only PLAN.md may change")
    return await proceed(call)
