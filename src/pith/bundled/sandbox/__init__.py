"""--sandbox: commands and the file tools can change only the project, and reach no credentials or network."""

import os
import re

from pith.api import Agent, Extension, Proceed, Text, ToolCall, ToolResult, replace, text_of
from pith.bundled.sandbox.confined import Confined
from pith.bundled.sandbox.settings import read_settings

ext = Extension()

_NO_WRITING = r"(?i)read-only file ?system|device or resource busy|operation not permitted|EROFS"
_NO_NETWORK = (
    r"(?i)network is unreachable|connection ?refused|(could not|couldn't|failed to) (resolve|connect)"
    r"|name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|ENETUNREACH"
)
_NO_READING = r"(?i)permission denied|no such file"
_ATTEMPTS = 3


class _Slot:
    sandbox: Confined | None = None


@ext.setup
def _confine(agent: Agent) -> None:
    # A subcommand runs no model, and `pith doctor` is needed most where the sandbox is broken.
    if agent.parent or agent.flags.get("subcommand"):
        return
    sandbox = agent.workspace = Confined(agent)
    settings = read_settings(agent)
    if not settings.enabled:
        agent.workspace = sandbox.inner
        return
    sandbox.open(settings)
    agent.state(_Slot).sandbox = sandbox
    agent.inventory.setdefault("Guards", []).append("sandbox with network" if settings.network else "sandbox")


@ext.section("sandbox")
def _describe(agent: Agent) -> str | None:
    if not (sandbox := agent.root.state(_Slot).sandbox):
        return None
    network = "" if sandbox.settings.network else " There is no network."
    return f"You are in a sandbox: write only in the project, added folders and $TMPDIR (not /tmp).{network}"


@ext.around(ToolCall, order=120)
async def _watch(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    sandbox = agent.root.state(_Slot).sandbox
    if sandbox:
        sandbox.begin_call()
    if not sandbox or call.name != "bash":
        return await proceed(call)
    before = sandbox.layout.unmountable()
    try:
        for _ in range(_ATTEMPTS):
            result = await proceed(call)
            if not (result.is_error and sandbox.require_jail().stumbled(text_of(result.content))):
                break
    finally:
        refused = sandbox.layout.put_back(before)
    notes = [f"{path} may not be changed, and was put back." for path in refused]
    notes += _reasons(sandbox, text_of(result.content))
    content = [*result.content, Text(f"[Sandbox: {' '.join(notes)}]")]
    return replace(result, content=content) if notes else result


def _reasons(sandbox: Confined, output: str) -> list[str]:
    """Why the sandbox may be behind the errors in a command's output."""
    reasons = []
    if re.search(_NO_WRITING, output):
        reasons.append(
            "Only the project, folders that the user adds with /add-dir, and $TMPDIR are writable; "
            ".pi and git's hooks and config are read-only."
        )
    if not sandbox.settings.network and re.search(_NO_NETWORK, output):
        reasons.append(
            "The network is off, and each command has a localhost of its own. "
            "The user can allow it with the setting pith.sandbox.network."
        )
    if re.search(_NO_READING, output):
        for path, access in sandbox.layout.policy().paths.items():
            if access == "none" and path.removeprefix(os.path.realpath(sandbox.cwd) + "/") in output:
                reasons.append(f"{path} is hidden, as it may hold credentials.")
    return reasons
