"""The system prompt and tool set that a series of system messages adds up to."""

from collections.abc import Iterable, Mapping

from pith.types.messages import SystemMessage, ToolName, ToolSpec, text_of


class PromptState:
    def __init__(self, messages: Iterable[SystemMessage] = ()) -> None:
        self.content = ""
        self.sections: dict[str, str] = {}
        self.tools: dict[str, ToolSpec] = {}
        for message in messages:
            self.apply(message)

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.content, *self.sections.values()]))

    def apply(self, message: SystemMessage) -> None:
        self.content = "\n\n".join(filter(None, [self.content, text_of(message.content)]))
        for name, body in message.sections.items():
            if body is None:
                self.sections.pop(name, None)
            else:
                self.sections[name] = body
        for removed in message.tools_removed:
            self.tools.pop(removed.name, None)
        self.tools.update((tool.name, tool) for tool in message.tools_added)

    def patch_to(self, sections: Mapping[str, str], tools: Mapping[str, ToolSpec]) -> SystemMessage | None:
        """The message that turns this state into the given one, or None if they are the same."""
        changed: dict[str, str | None] = {name: None for name in self.sections if name not in sections}
        changed.update((name, body) for name, body in sections.items() if self.sections.get(name) != body)
        added = [tool for name, tool in tools.items() if self.tools.get(name) != tool]
        removed = [ToolName(name) for name in self.tools if name not in tools]
        if not (changed or added or removed):
            return None
        return SystemMessage(sections=changed, tools_added=added, tools_removed=removed)

    def checkpoint(self) -> SystemMessage:
        """One message that stands for all those applied so far."""
        return SystemMessage(self.content, dict(self.sections), list(self.tools.values()))
