"""AGENTS.md and its kin: those above the working folder in the prompt, those below it when first touched."""

import os
import re
from collections.abc import Iterator

from pith.api import (
    Agent,
    CompactionSummaryMessage,
    Extension,
    PithError,
    Proceed,
    SessionStart,
    Text,
    ToolCall,
    ToolResult,
    ToolResultMessage,
    TurnEnd,
    explain,
    replace,
)
from pith.api import workspace as files

ext = Extension()

_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
_LARGEST = 256 * 1024
_WORDS_OF_A_COMMAND = 40
_FOREIGN = ("/node_modules/", "/site-packages/")  # a dependency's instructions are not the project's


class _State:
    def __init__(self) -> None:
        self.in_prompt: dict[str, tuple[str, str] | None] = {}  # by folder
        self.sent_this_turn: set[str] = set()  # results of parallel calls are not in the context yet
        self.touched_by_scripts: dict[str, list[str]] = {}  # by the id of the model's own call
        self.warned: set[str] = set()


@ext.on(SessionStart)
async def read_afresh(agent: Agent, event: SessionStart) -> None:
    agent.state(_State).in_prompt.clear()
    await sections(agent)


@ext.on(TurnEnd)
def forget_turn(agent: Agent, event: TurnEnd) -> None:
    state = agent.state(_State)
    state.sent_this_turn.clear()
    state.touched_by_scripts.clear()


@ext.section("context")
async def sections(agent: Agent) -> dict[str, str]:
    """Each folder is read once a session, so that the prompt stays as it was sent."""
    if agent.flags.get("no_context_files"):
        return {}
    known, global_folder = agent.state(_State).in_prompt, agent.config.agent_dir
    if global_folder not in known:
        known[global_folder] = await _load(agent, files.LocalWorkspace(global_folder), global_folder)
    cwd, *extra = _roots(agent)
    paths_by_text: dict[str, str] = {}  # a link, or a worktree inside its repository, repeats a text
    for folder in (global_folder, *_descent("/", cwd), *extra):
        if folder not in known:
            known[folder] = await _load(agent, agent.workspace, folder)
        if found := known[folder]:
            paths_by_text.setdefault(found[1], found[0])
    agent.inventory["Context"] = list(paths_by_text.values())
    return {f"context:{path}": _tagged(path, text) for text, path in paths_by_text.items()}


@ext.around(ToolCall, order=-90)
async def deliver(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    result = await proceed(call)
    if agent.flags.get("no_context_files") or not isinstance(result, ToolResult):
        return result
    state = agent.state(_State)
    folders = [folder for path in _named_paths(call) for folder in _folders_to(agent, path)]
    if call.parent_id:  # that result goes to a script, not to the model
        state.touched_by_scripts.setdefault(call.parent_id.partition("/")[0], []).extend(folders)
        return result
    arrived = {}
    for folder in dict.fromkeys(folders + state.touched_by_scripts.pop(call.id, [])):
        found = await _load(agent, agent.workspace, folder)
        if found and found[0] not in state.sent_this_turn and not _in_context(agent, *found):
            state.sent_this_turn.add(found[0])
            arrived[found[0]] = Text(_tagged(*found))
    if not arrived:
        return result
    details = result.details
    if details is None or isinstance(details, dict):
        details = {**(details or {}), "contextFiles": list(arrived)}
    return replace(result, content=[*result.content, *arrived.values()], details=details)


def _roots(agent: Agent) -> list[str]:
    return [agent.workspace.cwd, *map(agent.workspace.resolve, agent.extra_dirs)]


def _descent(top: str, bottom: str) -> list[str]:
    return [folder for folder in files.ancestors(bottom) if len(folder) >= len(top)][::-1]


def _named_paths(call: ToolCall) -> Iterator[str]:
    path, command = call.arguments.get("path"), call.arguments.get("command")
    if isinstance(path, str):
        yield path
    if call.name == "bash" and isinstance(command, str):
        words = re.findall(r"""'([^'\n]*)'|"([^"\n]*)"|([^\s'";&|<>()=]+)""", command[:4000])
        yield from map("".join, words[:_WORDS_OF_A_COMMAND])


def _folders_to(agent: Agent, path: str) -> list[str]:
    """The steps from the root that holds `path` down to it. The last may be a file, or nothing at all."""
    if "\0" in path:
        return []
    path = agent.workspace.resolve(path)
    roots = [root for root in _roots(agent) if path.startswith(root.rstrip("/") + "/")]
    if not roots:
        return []
    root = max(roots, key=len)
    return [
        step for step in _descent(root, path)[1:] if not any(name in step[len(root) :] for name in _FOREIGN)
    ]


async def _load(agent: Agent, workspace: files.Workspace, folder: str) -> tuple[str, str] | None:
    """The path and text of a folder's context file."""
    try:
        found = await workspace.stat(folder)
    except (OSError, PithError):
        return None
    for name in _NAMES if found and found.kind == "directory" else ():
        path = os.path.join(folder, name)
        try:
            found = await workspace.stat(path)
            if not found or found.kind != "file":
                continue
            text = files.decode_text(await workspace.read(path, 0, _LARGEST))
            if text is None:
                raise PithError(f"{path} is not text")
        except (OSError, PithError) as error:
            _warn(agent, f"A context file is left out: {explain(error)}")
            continue
        if found.size > _LARGEST:
            _warn(agent, f"Only the first 256 KB of {path} are given to the model")
            text = text.rpartition("\n")[0] + "\n[The file goes on.]"
        return (path, agent.state(files.Mask).text(text.strip())) if text.strip() else None
    return None


def _warn(agent: Agent, warning: str) -> None:
    warned = agent.state(_State).warned
    if warning not in warned:
        warned.add(warning)
        agent.ui.notify(warning, "warning")


def _opening(path: str) -> str:
    return f'<instructions from="{path}">\n'


def _tagged(path: str, text: str) -> str:
    return f"{_opening(path)}{text}\n</instructions>"


def _in_context(agent: Agent, path: str, text: str) -> bool:
    """Asked of the context itself, so that branches, restarts, compaction and edits need no bookkeeping."""
    if any(found and found[1] == text for found in agent.state(_State).in_prompt.values()):
        return True
    opening = _opening(path)
    for message in agent.session.context.messages:
        if isinstance(message, ToolResultMessage):
            if any(isinstance(block, Text) and block.text.startswith(opening) for block in message.content):
                return True
        elif isinstance(message, CompactionSummaryMessage) and opening in message.summary:
            return True
    return False
