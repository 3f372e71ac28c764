"""Keeps providers' credentials from the model, the session and the screen."""

from typing import Any

from msgspec import Struct

from pith.api import Agent, Denied, Extension, PithError, Proceed, Text, ToolCall, ToolResult, encode, replace
from pith.api import workspace as files

ext = Extension()


@ext.setup
def know_secrets(agent: Agent) -> None:
    def spellings() -> set[str]:
        secrets = agent.models.secrets()
        return secrets | {encode(secret)[1:-1].decode() for secret in secrets}  # as a JSON file has them

    agent.state(files.Mask).source = spellings


@ext.around(ToolCall, order=-100)
async def hide_secrets(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    mask = agent.state(files.Mask)
    if call.effect != "read" and files.MARKER.encode() in encode(call.arguments):
        await _refuse_marker(agent, call)
    try:
        result = await proceed(replace(call, report=lambda partial: call.report(_masked(partial, mask))))
    except PithError as error:
        error.args = (mask.text(str(error)),)
        raise
    return _masked(result, mask) if isinstance(result, ToolResult) else result


async def _refuse_marker(agent: Agent, call: ToolCall) -> None:
    """A file that really contains the marker, and no credential, can be changed like any other."""
    path = call.arguments.get("path")
    if isinstance(path, str) and await agent.workspace.stat(path):
        text = files.decode_text(await agent.workspace.read(path)) or ""
        if files.MARKER in text and agent.state(files.Mask).text(text) == text:
            return
    raise Denied(
        f"Refused: {files.MARKER} stands for a credential that is hidden from you, and must not be written "
        "anywhere. Use edit on the text around it, or refer to the credential by its environment variable."
    )


def _masked(result: ToolResult, mask: files.Mask) -> ToolResult:
    secrets = mask.secrets() if result != ToolResult([]) else ()
    if not secrets:
        return result

    def hidden(value: Any) -> Any:
        match value:
            case str():
                return files.hide(value, secrets)
            case dict():
                return {hidden(key): hidden(item) for key, item in value.items()}
            case list() | tuple():
                return [hidden(item) for item in value]
            case Struct():
                return replace(
                    value, **{name: hidden(getattr(value, name)) for name in value.__struct_fields__}
                )
        return value

    return replace(
        result,
        content=[hidden(block) if isinstance(block, Text) else block for block in result.content],
        details=hidden(result.details),
        structured_content=hidden(result.structured_content),
    )
