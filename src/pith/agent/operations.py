"""The operations that extensions can wrap. To change one, pass `replace(operation, ...)` to `proceed`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from pith.llm import Model, Options
from pith.types.events import CompactionReason
from pith.types.messages import Image, Message, ToolResult

Effect = Literal["read", "write", "execute"]
Delivery = Literal["now", "steer", "followUp"]
Disposition = Literal["started", "queued", "handled"]


class Input(Struct, frozen=True):
    """What the user submitted, before slash commands are run. Gives a `Disposition`.

    While the agent is busy, `delivery` names the queue to wait in. `hold` queues it even when idle.
    """

    text: str
    images: Sequence[Image] = ()
    delivery: Delivery = "now"
    hold: bool = False


class Run(Struct, frozen=True):
    """All the turns that follow from one prompt; `messages` are not yet in the session. Gives None."""

    messages: Sequence[Message]


class Turn(Struct, frozen=True):
    """One reply and its tool calls, numbered from 1 in each run. Gives None; raising ends the run."""

    number: int


class ModelRequest(Struct, frozen=True):
    """Gives the `AssistantMessage`, or raises `ProviderError`.

    Only a request whose purpose is "turn" is shown and stored.
    """

    model: Model
    messages: Sequence[Message]
    options: Options
    purpose: str = "turn"


class ToolCall(Struct, frozen=True):
    """A call whose arguments are already valid. Gives a `ToolResult`, an error one if the tool failed.

    The tool shows its progress through `report`. `parent_id` is set when another tool made the call.
    """

    id: str
    name: str
    arguments: dict[str, Any]
    effect: Effect
    report: Callable[[ToolResult], None]
    parent_id: str | None = None


class Navigate(Struct, frozen=True):
    """Leaving the current place in the session tree. Gives None; raise `Denied` to stay.

    For "tree" and "fork", `leaf_id` is the entry that the conversation will go on from.
    """

    kind: Literal["tree", "fork", "new", "resume"]
    leaf_id: str | None = None


class Compact(Struct, frozen=True):
    """Summarising `messages`, which are about to leave the context. Gives the summary's text."""

    messages: Sequence[Message]
    reason: CompactionReason
    instructions: str | None = None
