"""Recasts stored messages, whichever model wrote them, as turns that the receiving model accepts."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pith.llm.model import Model
from pith.types.messages import (
    AssistantMessage,
    BashExecutionMessage,
    Block,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    Content,
    CustomMessage,
    Image,
    Message,
    SystemMessage,
    Text,
    Thinking,
    ToolResultMessage,
    ToolSpec,
    ToolUse,
    UserMessage,
    text_of,
)

_NO_IMAGES = Text("[An image is left out here: this model reads only text.]")
_NO_RESULT = Text("No result was recorded. The call was interrupted, and may or may not have run.")
_NO_OUTPUT = Text("(no output)")
_GO_ON = Text("Continue.")


class Input(Struct, frozen=True):
    content: list[Content]
    from_system: bool = False


class Turn(Struct):
    """A reply, a result for each of its calls in order, and what else precedes the next reply.

    Only a conversation's first turn has no reply. No text is blank, unless it carries a signature.
    """

    reply: list[Block]
    results: list[ToolResultMessage]
    inputs: list[Input]
    native: bool  # the receiving model wrote the reply, which still has its thinking and signatures
    new_tools: list[ToolSpec] = []  # declared here rather than in the request's head


def opens_turn(message: Message) -> bool:
    """Whether this is a reply that will be sent. Of an interrupted one, the text that the user saw is."""
    if not isinstance(message, AssistantMessage) or message.stop_reason == "error":
        return False
    return bool(message.text.strip() or (_is_whole(message) and message.tool_uses))


def recast(
    messages: Sequence[Message], model: Model, call_id: Callable[[str, bool], str], *, last: bool
) -> Turn:
    """Make one turn of `messages`, of which only the first may open one.

    `call_id(stored id, native)` gives the id under which a call is sent.
    """
    turn = Turn([], [], [], native=False)
    answers: dict[str, list[ToolResultMessage]] = {}
    for message in messages:
        if isinstance(message, ToolResultMessage):
            answers.setdefault(message.tool_call_id, []).append(message)
        elif content := _readable(_input(message), model):
            turn.inputs.append(Input(content, isinstance(message, SystemMessage)))

    reply = messages[0] if messages and opens_turn(messages[0]) else None
    if isinstance(reply, AssistantMessage):
        author = (reply.provider, reply.api, reply.model)
        turn.native = _is_whole(reply) and author == (model.provider, model.api, model.id)
        for block in reply.content:
            if isinstance(block, Text):
                if block.text.strip() or (turn.native and block.text_signature):
                    turn.reply.append(block if turn.native else Text(block.text))
            elif isinstance(block, Thinking):
                if turn.native:
                    turn.reply.append(block)
            elif _is_whole(reply):
                call = block if turn.native else ToolUse(block.id, block.name, block.arguments)
                call = replace(call, id=call_id(block.id, turn.native), name=_tool_name(block.name))
                turn.reply.append(call)
                turn.results.append(_result(call, answers.get(block.id, []), model))
        if last and reply.raw_stop_reason == "pause_turn" and turn.native:
            return turn  # the model carries on from its own words

    if not (turn.results or turn.inputs):
        turn.inputs.append(Input([_GO_ON]))  # several APIs insist that roles alternate, the user's first
    return turn


def is_plain(name: str) -> bool:
    """Whether this is only letters, digits, `_` and `-`, which every API takes in names and ids."""
    return name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()


def _is_whole(message: AssistantMessage) -> bool:
    return message.stop_reason in ("stop", "length", "toolUse")


def _tool_name(name: str) -> str:
    """A name that the model made up must not spoil every later request."""
    return (name if is_plain(name) else "".join(c if is_plain(c) else "_" for c in name))[:64] or "unnamed"


def _result(call: ToolUse, answers: list[ToolResultMessage], model: Model) -> ToolResultMessage:
    if not answers:
        return ToolResultMessage(call.id, call.name, [_NO_RESULT], True)
    answer = answers.pop(0)
    content = _readable(answer.content, model) or [_NO_OUTPUT]
    return ToolResultMessage(call.id, call.name, content, answer.is_error)


def _readable(content: str | Sequence[Content], model: Model) -> list[Content]:
    blocks = [Text(content)] if isinstance(content, str) else content
    return [
        _NO_IMAGES if isinstance(block, Image) and "image" not in model.input else block
        for block in blocks
        if isinstance(block, Image) or (block.text and not block.text.isspace())
    ]


def _input(message: Message) -> str | Sequence[Content]:
    match message:
        case UserMessage() | CustomMessage():
            return message.content
        case SystemMessage():
            return _prompt_change(message)
        case CompactionSummaryMessage():
            return (
                f"This summary replaces the earlier conversation:\n<summary>\n{message.summary}\n</summary>"
            )
        case BranchSummaryMessage():
            return f"This sums up a branch that was tried and left:\n<summary>\n{message.summary}\n</summary>"
        case BashExecutionMessage() if not message.exclude_from_context:
            lines = [f"I ran `{message.command}`:\n<output>\n{message.output.rstrip()}\n</output>"]
            if message.cancelled or message.exit_code:
                lines.append("I cancelled it." if message.cancelled else f"Exit code {message.exit_code}.")
            if message.truncated and message.full_output_path:
                lines.append(f"The whole output is in {message.full_output_path}")
            return "\n".join(lines)
    return ""


def _prompt_change(message: SystemMessage) -> str:
    changes = [text_of(message.content)]
    for name, body in message.sections.items():
        now = "no longer applies." if body is None else f"now reads:\n{body}"
        changes.append(f'The "{name}" section of your instructions {now}')
    text = "\n\n".join(filter(None, changes))
    return text and f"<system-update>\n{text}\n</system-update>"
