"""Shell commands: the model's `bash` tool, and the user's own."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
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
from pith.bundled.tools.excerpt import Excerpt, last_lines
from pith.bundled.tools.limits import MAX_BYTES
from pith.bundled.tools.recording import Recording

_LONGEST_ARGUMENT = 30_000  # characters; Linux takes 128 KB in one argument
_UPDATE_SECONDS = 0.1
_SESSION_VARIABLES = ("PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL")


class BashSettings(Record, frozen=True):
    timeout: Annotated[float, Meta(ge=0)] = 600  # seconds; 0 for none


async def _run(
    agent: Agent, command: str, env: files.Env, on_output: Callable[[bytes], None]
) -> tuple[int, str]:
    """The exit code, and a note if a job was left running."""
    prefix = agent.config.settings.shell_command_prefix
    script = f"{prefix}\n{command}" if prefix else command
    if "\0" in script:
        raise ToolError("A command cannot contain a NUL character")
    # A long script comes over stdin, and leaves that at its end like any other command finds it.
    long = len(script) > _LONGEST_ARGUMENT
    argv = [await _shell(agent), "-c", 'eval "$(command -p cat)"' if long else script]
    async with agent.workspace.spawn(argv, env=env, input=script.encode() if long else None) as process:
        async for chunk in process:
            on_output(chunk)
        code = await process.wait()
        if not process.output_open:
            return code, ""
        log = files.log_in_background(
            process.output, agent.config.data_dir, agent.state(files.Mask).secrets()
        )
        return code, f"[A background job is still running. Its further output goes to {log} ]"


async def _shell(agent: Agent) -> str:
    which = agent.workspace.which
    if configured := agent.config.settings.shell_path:
        if found := await which(os.path.expanduser(configured)):
            return found
        raise ToolError(f"The shellPath setting names {configured}, which does not exist")
    return await which("/bin/bash") or await which("bash") or "sh"


class _Progress:
    """Reports the first output at once, and later output a few times a second."""

    def __init__(self, call: ToolCall, recording: Recording) -> None:
        self._call = call
        self._recording = recording
        self._timer: asyncio.TimerHandle | None = None
        self._reported = 0
        call.report(ToolResult([]))

    def add(self, chunk: bytes) -> None:
        self._recording.add(chunk)
        if self._timer is None:
            self._report()

    def _report(self) -> None:
        self._timer = None
        if self._reported < self._recording.size:
            self._reported = self._recording.size
            self._timer = asyncio.get_running_loop().call_later(_UPDATE_SECONDS, self._report)
            if text := last_lines(self._recording.ending(2 * MAX_BYTES)):
                self._call.report(ToolResult([Text(text)], {}))

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()


async def run_for_model(agent: Agent, call: ToolCall, command: str, timeout: float | None) -> ToolResult:
    if not (timeout and timeout > 0):
        timeout = agent.config.section("bash", BashSettings).timeout
    provider, model = (agent.model.provider, agent.model.id) if agent.model else (None, None)
    values = (agent.session.id, agent.session.path, provider, model, agent.thinking)
    env = dict(zip(_SESSION_VARIABLES, values, strict=True))
    recording = Recording(agent.config.data_dir, agent.state(files.Mask).secrets())
    code, started = None, time.monotonic()
    with closing(recording), closing(_Progress(call, recording)) as progress:
        try:
            async with asyncio.timeout(timeout or None):
                code, note = await _run(agent, command, env, progress.add)
        except TimeoutError:
            note = (
                f"Command timed out after {timeout:g} seconds and was killed. "
                "To run it longer, pass a larger timeout, or start it in the background with &."
            )
        output = Excerpt(recording, agent.config.data_dir, for_script=call.parent_id is not None)
    text, details = output.for_model()
    if code:
        note = f"{note}\nCommand exited with code {code}".lstrip()
    if note:
        text = text.removesuffix("\n") + "\n\n" + note if text else note
    structured = None
    if code is not None:
        elapsed = round(time.monotonic() - started, 1)
        structured = output.for_scripts() | {"exit_code": code, "wall_time_seconds": elapsed}
    return ToolResult([Text(text or "(no output)")], details, code != 0, structured_content=structured)


class _Deltas:
    """Emits text as it comes, an unfinished line too. Past the size of a log, only the end follows."""

    def __init__(self, agent: Agent, id: str | None, recording: Recording) -> None:
        self._agent = agent
        self._id = id
        self._recording = recording
        self._scrubber = files.Scrubber(agent.state(files.Mask).secrets())
        self._sent = ""  # of the unfinished line

    def add(self, chunk: bytes) -> None:
        self._recording.add(chunk)
        if self._recording.size > files.LOG_LIMIT:
            return
        text = self._scrubber.feed(chunk)
        if not self._scrubber.redrawing:
            self._emit(text, self._scrubber.preview())
        elif text:
            self._emit(text)

    def close(self) -> None:
        if self._recording.size > files.LOG_LIMIT:
            self._emit("[... omitted ...]\n" + self._recording.ending(MAX_BYTES, final=True))
        else:
            self._emit(self._scrubber.finish())

    def _emit(self, final: str, unfinished: str = "") -> None:
        text = final + unfinished
        if delta := text.removeprefix(self._sent) if text.startswith(self._sent) else "\n" + text:
            self._agent.hooks.emit(BashExecutionUpdate(delta, self._id))
        self._sent = unfinished


async def run_for_user(agent: Agent, command: str, exclude: bool, id: str | None) -> BashExecutionMessage:
    """Cancelling kills the command, and the message says so."""
    mask = agent.state(files.Mask)
    code, note = None, ""
    with closing(Recording(agent.config.data_dir, mask.secrets())) as recording:
        with closing(_Deltas(agent, id, recording)) as deltas, suppress(asyncio.CancelledError):
            code, note = await _run(agent, command, dict.fromkeys(_SESSION_VARIABLES), deltas.add)
        output = Excerpt(recording, agent.config.data_dir)
    text = output.for_model()[0]
    if note:
        note = ("\n" if text[-1:] not in ("", "\n") else "") + note
        agent.hooks.emit(BashExecutionUpdate(note, id))
    message = BashExecutionMessage(
        mask.text(command), text + note, code, code is None, output.truncated, output.log_path, exclude
    )
    agent.add_message(message)
    return message
