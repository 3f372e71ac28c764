"""Turning the agent's events, and a session's stored messages, into session updates."""

import itertools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from pith import api
from pith.api.session import message_of
from pith.modes.acp.content import block, diffs, fenced, output
from pith.modes.acp.wire import Json

_KINDS = {
    **dict.fromkeys(("read", "ls"), "read"),
    **dict.fromkeys(("edit", "write"), "edit"),
    **dict.fromkeys(("grep", "find", "docs", "tool_search"), "search"),
    **dict.fromkeys(("bash", "codemode"), "execute"),
    "subagent": "think",
}
_running: ContextVar[str] = ContextVar("running", default="")  # the id of this task's latest tool call


class Narrator:
    def __init__(self, agent: api.Agent, update: Callable[[str, Json], None]) -> None:
        self._agent = agent
        self._update = update
        self._numbers = itertools.count(1)  # some providers repeat their ids, which the protocol forbids
        self._calls: dict[str, Json] = {}

    def say(self, text: str) -> None:
        """A paragraph from pith itself."""
        self._chunk("agent_message_chunk", api.Text(f"\n\n{text}\n\n"))

    def running_call(self) -> Json | None:
        """The tool call on whose behalf the current task works."""
        return self._calls.get(_running.get())

    def begin(self, name: str, arguments: dict[str, Any]) -> Json:
        subject = arguments.get(api.ToolUse("", name, arguments).subject_key or "", "")
        call: Json = {
            "toolCallId": f"call-{next(self._numbers)}",
            "title": subject if name == "bash" and subject else f"{name} {subject[:200]}".rstrip(),
            "kind": _KINDS.get(name, "other"),
            "rawInput": arguments,
        }
        path, line = arguments.get("path"), arguments.get("offset")
        if name in _KINDS and isinstance(path, str):
            line = line if isinstance(line, int) and line > 0 else None
            call["locations"] = [{"path": self._agent.workspace.resolve(path), "line": line}]
        self._update("tool_call", call | {"status": "in_progress"})
        return call

    def amend(self, call: Json, **fields: Any) -> None:
        self._update("tool_call_update", {"toolCallId": call["toolCallId"], **fields})

    def tell(self, event: api.Event) -> None:
        match event:
            case api.MessageUpdate(assistant_message_event=api.TextDelta(delta=delta)):
                self._chunk("agent_message_chunk", api.Text(delta))
            case api.MessageUpdate(assistant_message_event=api.ThinkingDelta(delta=delta)):
                self._chunk("agent_thought_chunk", api.Text(delta))
            case api.MessageEnd(api.CustomMessage(display=True) as message):
                self.say(api.text_of(message.content))
            case api.ToolExecutionStart(id, name, arguments):
                self._calls[id] = self.begin(name, arguments)
                _running.set(id)
            case api.ToolExecutionUpdate(id) if id in self._calls:
                self.amend(self._calls[id], content=output(event.partial_result.content))
            case api.ToolExecutionEnd(id):
                self._end(id, event.result)
            case api.CommandResult(text=text) if text:
                self.say(fenced(text) if "\n" in text else text)
            case api.AutoRetryStart():
                self.say(f"Retrying ({event.attempt}/{event.max_attempts}): {event.error_message}")
            case api.CompactionEnd() if event.reason != "manual" and not event.aborted:
                self.say(str(event.result or f"Compaction failed: {event.error_message}"))
            case api.ExtensionError():
                self.say(f"Error: {event.error}")

    def replay(self) -> None:
        """The whole branch, with what compaction has since taken from the model."""
        for message in map(message_of, self._agent.session.branch()):
            match message:
                case api.UserMessage(content):
                    for part in [api.Text(content)] if isinstance(content, str) else content:
                        self._chunk("user_message_chunk", part)
                case api.AssistantMessage():
                    self._replay_reply(message)
                case api.ToolResultMessage(id, _, content, is_error, details):
                    self._end(id, api.ToolResult(content, details, is_error))
                case api.BashExecutionMessage():
                    self.say(fenced(f"$ {message.command}\n{message}"))
                case api.CustomMessage():
                    self.tell(api.MessageEnd(message))
                case api.BranchSummaryMessage(summary) | api.CompactionSummaryMessage(summary):
                    self.say(summary)
        for id in list(self._calls):
            self._end(id, api.error_result("Interrupted"))

    def _replay_reply(self, message: api.AssistantMessage) -> None:
        for part in message.content:
            if isinstance(part, api.Text):
                self._chunk("agent_message_chunk", part)
            elif isinstance(part, api.Thinking):
                self._chunk("agent_thought_chunk", api.Text(part.thinking))
            elif message.stop_reason not in ("error", "aborted"):
                self._calls[part.id] = self.begin(part.name, part.arguments)

    def _chunk(self, kind: str, part: api.Content) -> None:
        self._update(kind, {"content": block(part)})

    def _end(self, id: str, result: api.ToolResult) -> None:
        if not (call := self._calls.pop(id, None)):
            return
        details = result.details if isinstance(result.details, dict) else {}
        fields: Json = {"status": "failed" if result.is_error else "completed"}
        changes: list[Json] = []
        if call["kind"] == "edit" and "locations" in call and not result.is_error:
            path = call["locations"][0]["path"]
            fields["locations"] = [{"path": path, "line": details.get("firstChangedLine")}]
            if patch := details.get("patch"):
                changes = diffs(patch, lambda _: path)
            elif content := call["rawInput"].get("content"):
                changes = [{"type": "diff", "path": path, "oldText": None, "newText": content}]
        # Beside a diff, the first line of the text only says that it worked.
        rest = [api.Text(result.text.partition("\n")[2])] if changes else result.content
        self.amend(call, **fields, content=changes + output(rest))
