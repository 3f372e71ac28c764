"""What an interface is given to start from."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pith.agent.agent import Agent
from pith.agent.operations import Input
from pith.agent.ui import UI
from pith.config import Config


class Launch(Protocol):
    @property
    def config(self) -> Config:
        """The settings as they are before any trust question; afterwards use `agent.config`."""

    @property
    def flags(self) -> Mapping[str, Any]:
        """The command line's options, by their long names with underscores."""

    @property
    def prompts(self) -> Sequence[Input]:
        """What the command line asks to submit, in order. Complete once `open` has returned."""

    async def open(self, ui: UI, **flags: Any) -> Agent:
        """Start an agent, asking through `ui` about trust and the session where need be.

        `flags` override the command line's; `cwd` is one of them. The interface closes the agent.
        Its `model` is None when there are no credentials.
        """
