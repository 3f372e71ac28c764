"""`pith.start`: an agent inside your own program."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pith.api import UI, Agent, Extension, ThinkingLevel, Tool, function_tool
from pith.llm import Model
from pith.sdk.choose_session import choose_session
from pith.sdk.sources import Sources
from pith.sdk.wiring import load_config, open_agent

Path = str | os.PathLike[str]


@asynccontextmanager
async def start(
    model: str | Model | None = None,
    *,
    cwd: Path = ".",
    thinking: ThinkingLevel | None = None,
    tools: Sequence[str | Tool | Callable[..., Any]] | None = None,
    extensions: Sequence[Extension | Path] = (),
    system_prompt: str | None = None,
    session: Path | None = None,
    in_memory: bool = False,
    api_key: str | None = None,
    agent_dir: Path | None = None,
    approve: bool | None = None,
    ui: UI | None = None,
    **flags: Any,
) -> AsyncIterator[Agent]:
    """An agent with the user's settings, models and extensions, closed when the block ends.

    `tools` holds names, as `--tools` does, and functions. Functions alone are added to the default
    tools, and an empty list means no tools. `session` is a path or id to go on from. `flags` are any
    other command-line options, such as `max_turns=20` or `sandbox=True`.
    """
    own = Extension()
    own.tools = [
        t if isinstance(t, Tool) else function_tool(t) for t in tools or () if not isinstance(t, str)
    ]
    names = [tool for tool in tools or () if isinstance(tool, str)]
    if any(name[:1] not in "+-" for name in names):
        names += [tool.name for tool in own.tools]
    flags |= {
        "model": model,
        "cwd": os.fspath(cwd),
        "thinking": thinking,
        "tools": names if names or (tools is not None and not tools) else None,
        "extension": [os.fspath(path) for path in extensions if not isinstance(path, Extension)],
        "system_prompt": system_prompt,
        "session": session and os.fspath(session),
        "no_session": in_memory,
        "api_key": api_key,
        "agent_dir": agent_dir and os.fspath(agent_dir),
        "approve": approve,
    }
    ui = ui or UI()
    config = load_config(flags)
    opened = await choose_session(config, flags, ui)
    if opened.cwd != config.cwd:
        config = load_config(flags, opened.cwd)
    sources = Sources([*(given for given in extensions if isinstance(given, Extension)), own])
    async with await open_agent(config, opened, flags, ui, sources) as agent:
        yield agent
