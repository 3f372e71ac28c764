"""Configured values: a literal, text with `$NAME` or `${NAME}` in it, or `!command`."""

import asyncio
import os
import re
import signal
from collections.abc import Mapping
from contextlib import suppress

from pith.types.errors import PithError

COMMAND_TIMEOUT = 30.0
_REFERENCE = r"\$(?:([$!])|\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))"


def variables_in(value: str) -> list[str]:
    if "$" not in value or value.startswith("!"):
        return []
    return [braced or bare for escape, braced, bare in re.findall(_REFERENCE, value, re.ASCII) if not escape]


def expand_value(value: str, env: Mapping[str, str]) -> str | None:
    """The value if it can be had without running anything: None for a command or an unset variable."""
    if value.startswith("!") or not all(env.get(name) for name in variables_in(value)):
        return None
    if "$" not in value:
        return value
    return re.sub(_REFERENCE, lambda match: match[1] or env[match[2] or match[3]], value, flags=re.ASCII)


async def resolve_value(value: str, env: Mapping[str, str], what: str = "a configured value") -> str:
    """Expand the value or run its command. `what` names it in errors, which never quote it."""
    if value.startswith("!"):
        return await _output_of(value[1:], env, what)
    expanded = expand_value(value, env)
    if expanded is None:
        unset = next(name for name in variables_in(value) if not env.get(name))
        raise PithError(f"${unset} is not set; it is needed for {what}.")
    return expanded


async def _output_of(command: str, env: Mapping[str, str], what: str) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_shell(
        command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    )
    try:
        async with asyncio.timeout(COMMAND_TIMEOUT):
            output, errors = await process.communicate()
    except BaseException as error:
        with suppress(ProcessLookupError, TimeoutError):
            os.killpg(process.pid, signal.SIGKILL)
            await asyncio.wait_for(process.communicate(), 1)
        if isinstance(error, TimeoutError):
            raise PithError(f"The command for {what} did not end within {COMMAND_TIMEOUT:g} s.") from None
        raise
    if process.returncode:
        reason = errors.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise PithError(f"The command for {what} exited with {process.returncode}. {reason}".strip())
    if not output.strip():
        raise PithError(f"The command for {what} printed nothing.")
    return output.decode(errors="replace").strip()
