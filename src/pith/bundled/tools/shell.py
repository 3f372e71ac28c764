"""Shell commands: the model's `bash` tool, and the user's own."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from pith.api import (
    Agent,
    BashExecutionMessage,
    BashExecutionUpdate,
    Record,
    Text,
    ToolCall,
    ToolError,
    ToolResult,
)
from pith.api import workspace as files
from pith.bundled.tools.capture import Capture

_LONGEST_ARGUMENT = 30_000  # characters; Linux takes 128 KB in one argument
_UPDATE_SECONDS = 0.1
_SESSION_VARIABLES = ("PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL")


class BashSettings(Record, frozen=True):
    timeout: Annotated[float, Meta(ge=0)] = 600  # seconds; 0 for none


class Execution:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._secrets = agent.state(files.Mask).secrets()
        self.output = Capture(agent.config.data_dir, self._secrets)
        self.note = ""

    async def run(self, command: str, env: files.Env, on_text: Callable[[str], None]) -> int:
        """The exit code. `on_text` is called for each piece of output, with the text that became final."""
        agent = self._agent
        prefix = agent.config.settings.shell_command_prefix
        script = f"{prefix}\n{command}" if prefix else command
        if "\0" in script:
            raise ToolError("A command cannot contain a NUL character")
        # A long script comes over stdin, and leaves that at its end like any other command finds it.
        long = len(script) > _LONGEST_ARGUMENT
        argv = [await _shell(agent), "-c", 'eval "$(command -p cat)"' if long else script]
        try:
            async with agent.workspace.spawn(
                argv, env=env, input=script.encode() if long else None
            ) as process:
                async for chunk in process:
                    on_text(self.output.add(chunk))
                code = await process.wait()
                if process.output_open:
                    self.note = self._leave_running(process)
                return code
        finally:
            on_text(self.output.finish())

    def _leave_running(self, process: "files.Process") -> str:
        log = files.log_in_background(process.output, self._agent.config.data_dir, self._secrets)
        return f"[A background job is still running. Its further output goes to {log} ]"


async def _shell(agent: Agent) -> str:
    which = agent.workspace.which
    if configured := agent.config.settings.shell_path:
        if found := await which(os.path.expanduser(configured)):
            return found
        raise ToolError(f"The shellPath setting names {configured}, which does not exist")
    return await which("/bin/bash") or await which("bash") or "sh"


class _Progress:
    """Reports the first output at once, and later output a few times a second."""

    def __init__(self, call: ToolCall, output: Capture) -> None:
        self._call = call
        self._output = output
        self._timer: asyncio.TimerHandle | None = None
        self._stale = False

    def changed(self, text: str) -> None:
        self._stale = True
        if self._timer is None:
            self._report()

    def _report(self) -> None:
        self._timer = None
        if self._stale and (text := self._output.latest()):
            self._stale = False
            self._timer = asyncio.get_running_loop().call_later(_UPDATE_SECONDS, self._report)
            self._call.report(ToolResult([Text(text)], {}))

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()


async def run_for_model(agent: Agent, call: ToolCall, command: str, timeout: float | None) -> ToolResult:
    if not (timeout and timeout > 0):
        timeout = agent.config.section("bash", BashSettings).timeout
    provider, model = (agent.model.provider, agent.model.id) if agent.model else (None, None)
    values = (
        agent.session.id,
        agent.session.path,
        provider,
        model,
        agent.thinking,
    )
    execution, started = Execution(agent), time.monotonic()
    progress = _Progress(call, execution.output)
    call.report(ToolResult([]))
    code = None
    try:
        async with asyncio.timeout(timeout or None):
            env = dict(zip(_SESSION_VARIABLES, values, strict=True))
            code = await execution.run(command, env, progress.changed)
        status = f"Command exited with code {code}" if code else ""
    except TimeoutError:
        status = (
            f"Command timed out after {timeout:g} seconds and was killed. "
            "To run it longer, pass a larger timeout, or start it in the background with &."
        )
    finally:
        progress.stop()
    text, details = execution.output.for_model()
    if notes := "\n".join(filter(None, (execution.note, status))):
        text = text.removesuffix("\n") + "\n\n" + notes if text else notes
    structured = None
    if code is not None:
        elapsed = round(time.monotonic() - started, 1)
        structured = execution.output.for_scripts() | {"exit_code": code, "wall_time_seconds": elapsed}
    return ToolResult([Text(text or "(no output)")], details, code != 0, structured_content=structured)


async def run_for_user(agent: Agent, command: str, exclude: bool, id: str | None) -> BashExecutionMessage:
    """Cancelling kills the command, and the message says so."""
    execution = Execution(agent)
    scrubber = execution.output.scrubber
    sent = ""  # of the unfinished line

    def stream(text: str) -> None:
        nonlocal sent
        if not text and scrubber.redrawing:
            return
        unfinished = "" if scrubber.redrawing else scrubber.preview()
        text += unfinished
        if delta := text[len(sent) :] if text.startswith(sent) else "\n" + text:
            agent.hooks.emit(BashExecutionUpdate(delta, id))
        sent = unfinished

    code = None
    with suppress(asyncio.CancelledError):
        code = await execution.run(command, dict.fromkeys(_SESSION_VARIABLES), stream)
    output = execution.output
    text = output.for_model()[0]
    if execution.note:
        note = ("\n" if text[-1:] not in ("", "\n") else "") + execution.note
        agent.hooks.emit(BashExecutionUpdate(note, id))
        text += note
    command = agent.state(files.Mask).text(command)
    message = BashExecutionMessage(
        command, text, code, code is None, output.truncated, output.log_path, exclude
    )
    agent.add_message(message)
    return message
