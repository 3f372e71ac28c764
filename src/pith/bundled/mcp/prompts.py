"""A server's prompts, as slash commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pith.api import Command, PithError, Prompt
from pith.bundled.mcp.results import describe
from pith.bundled.mcp.tools import qualified_names

if TYPE_CHECKING:
    from pith.bundled.mcp.listing import ListedPrompt
    from pith.bundled.mcp.server import Server


def prompt_commands(server: Server, prompts: list[ListedPrompt]) -> list[Command]:
    names = qualified_names(server.namespace, [prompt.name for prompt in prompts])
    return [_command(server, prompt, name) for prompt, name in zip(prompts, names, strict=True)]


def _command(server: Server, prompt: ListedPrompt, name: str) -> Command:
    hint = " ".join(f"<{one.name}>" if one.required else f"[{one.name}]" for one in prompt.arguments)

    async def expand(line: str) -> Prompt:
        arguments = _arguments(prompt, line)
        if missing := [one.name for one in prompt.arguments if one.required and one.name not in arguments]:
            raise PithError(f"/{name}: {missing[0]} is missing. Usage: /{name} {hint}")
        result = await server.use(lambda connection: connection.get_prompt(prompt.name, arguments))
        texts = [describe(server.name, message["content"]) for message in result["messages"]]
        return Prompt("\n\n".join(texts))

    return Command(expand, name, prompt.description.partition("\n")[0], hint=hint, raw=True, source="prompt")


def _arguments(prompt: ListedPrompt, line: str) -> dict[str, str]:
    """`name=value` words go by name, and the others in order. The last argument takes what is left."""
    import shlex

    try:
        words = shlex.split(line)
    except ValueError:  # an apostrophe
        words = line.split()
    names = [argument.name for argument in prompt.arguments]
    named, loose = {}, []
    for word in words:
        key, equals, value = word.partition("=")
        if equals and key in names:
            named[key] = value
        else:
            loose.append(word)
    open_names = [name for name in names if name not in named]
    if loose and not open_names:
        raise PithError(f"The prompt {prompt.name} has no argument for `{' '.join(loose)}`")
    last = len(open_names) - 1
    values = [*loose[:last], " ".join(loose[last:])]
    return named | {name: value for name, value in zip(open_names, values, strict=False) if value}
