"""Turning the agent's events, and a session's stored messages, into blocks."""

from collections.abc import Sequence

from msgspec.structs import replace

from pith import api
from pith.modes.terminal.blocks import Custom, Notice, Prompt, Speech, Summary
from pith.modes.terminal.calls import Call, Shell
from pith.modes.terminal.transcript import Transcript
from pith.modes.terminal.units import counted, tokens


class Narrator:
    def __init__(self, transcript: Transcript) -> None:
        self.shell: Shell | None = None  # the user's command, while it runs
        self._transcript = transcript
        self._streaming: dict[int, Speech | Call] = {}  # by their place in the reply
        self._calls: dict[str, Call] = {}

    def replay(self, messages: Sequence[api.Message], most: int) -> None:
        """Show the recent end of a conversation."""
        messages = [message for message in messages if not isinstance(message, api.SystemMessage)]
        start = max(0, len(messages) - most)
        while start and isinstance(messages[start], api.ToolResultMessage):
            start -= 1
        if start:
            self._transcript.add(Notice(f"… {counted(start, 'earlier message')}: see /tree or /export"))
        for message in messages[start:]:
            self._show(message)
            if isinstance(message, api.BashExecutionMessage):
                self._transcript.add(shell := Shell(message.command, message.exclude_from_context))
                shell.end(message)
            elif isinstance(message, api.AssistantMessage) and message.error_message:
                self._transcript.add(Notice(message.error_message, "error"))
        self._close_calls()

    def step(self, event: api.StreamEvent) -> None:
        """One step of a streaming reply."""
        block = self._streaming.get(event.content_index)
        if isinstance(event, api.TextDelta | api.ThinkingDelta):
            if not isinstance(block, Speech) or block.done:
                block = Speech(thinking=isinstance(event, api.ThinkingDelta), done=False)
                self._open(event, block)
            block.feed(event.delta)
        elif isinstance(event, api.ToolUseDelta) and isinstance(block, Call):
            block.arriving.append(event.delta)
        elif isinstance(event, api.ToolUseStart):
            self._open(event, Call(event.tool_name))

    def tell(self, event: api.Event) -> None:
        match event:
            case api.MessageEnd(message):
                self._show(message)
            case api.ToolExecutionStart():
                self._start(event)
            case api.ToolExecutionUpdate() if event.tool_call_id in self._calls:
                self._calls[event.tool_call_id].update(event.partial_result)
            case api.ToolExecutionEnd() if event.tool_call_id in self._calls:
                self._calls.pop(event.tool_call_id).finish(replace(event.result, is_error=event.is_error))
            case api.BashExecutionUpdate() if self.shell:
                self.shell.feed(event.delta)
            case api.CompactionEnd(result=api.CompactionResult() as result):
                sizes = f"{tokens(result.tokens_before)} to {tokens(result.estimated_tokens_after)}"
                self._transcript.add(Summary(f"Compacted from {sizes} tokens", result.summary))
            case api.CompactionEnd(error_message=str(error)) if event.reason != "manual":
                self._transcript.add(Notice(error, "error"))
            case api.ExtensionError():
                self._transcript.add(Notice(event.error, "error"))
            case api.AgentSettled():
                self._close_calls()
                if event.error or event.aborted:
                    self._transcript.add(Notice(event.error, "error") if event.error else Notice("Stopped"))

    def _open(self, event: api.StreamEvent, block: Speech | Call) -> None:
        for earlier in self._streaming.values():
            earlier.done = isinstance(earlier, Speech)
        self._streaming[event.content_index] = block
        self._transcript.add(block)

    def _start(self, event: api.ToolExecutionStart) -> None:
        call = self._calls.get(event.tool_call_id)
        if call is None:
            call = self._calls[event.tool_call_id] = Call(event.tool_name)
            if parent := self._calls.get(event.parent_tool_call_id or ""):
                parent.children.append(call)
            else:
                self._transcript.add(call)
        call.start(event.args)

    def _show(self, message: api.Message) -> None:
        add = self._transcript.add
        match message:
            case api.UserMessage():
                add(Prompt(message.content))
            case api.AssistantMessage():
                self._end_reply(message)
            case api.ToolResultMessage() if message.tool_call_id in self._calls:
                result = api.ToolResult(message.content, message.details, message.is_error)
                call = self._calls.pop(message.tool_call_id)
                call.children = call.children or [_stored_call(*inner) for inner in message.inner_calls]
                call.finish(result)
            case api.CustomMessage(display=True):
                add(Custom(message))
            case api.BranchSummaryMessage():
                add(Summary("Back from another branch", message.summary))
            case api.CompactionSummaryMessage():
                add(Summary(f"Compacted from {tokens(message.tokens_before)} tokens", message.summary))

    def _end_reply(self, message: api.AssistantMessage) -> None:
        streamed, self._streaming = list(self._streaming.values()), {}
        for block in streamed:
            block.done = True
            if isinstance(block, Call):
                self._transcript.discard(block)  # it comes back below, with its final id and arguments
        for part in message.content:
            if isinstance(part, api.ToolUse):
                if message.stop_reason not in ("error", "aborted"):
                    self._calls[part.id] = Call(part.name, part.arguments)
                    self._transcript.add(self._calls[part.id])
            elif not streamed:
                thinking = isinstance(part, api.Thinking)
                text = part.thinking if isinstance(part, api.Thinking) else part.text
                self._transcript.add(Speech(text, thinking=thinking))
        if message.stop_reason == "length":
            self._transcript.add(Notice("The reply was cut off at the model's output limit", "warning"))
        elif message.stop_reason == "error" and any(isinstance(block, Speech) for block in streamed):
            self._transcript.add(Notice("The reply broke off here"))

    def _close_calls(self) -> None:
        for call in self._calls.values():
            call.finish(api.ToolResult([api.Text("Interrupted")], is_error=True))
        self._calls.clear()


def _stored_call(use: api.ToolUse, succeeded: bool) -> Call:
    call = Call(use.name, use.arguments)
    call.finish(api.ToolResult([], is_error=not succeeded))
    return call
