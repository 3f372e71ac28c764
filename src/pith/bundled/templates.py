"""Prompt templates: each Markdown file is a slash command."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from pith.api import Agent, Command, Extension, PithError, Prompt
from pith.api import config as configuration

if TYPE_CHECKING:
    from pith.api.config import Resource

ext = Extension()

# A quote counts only at the start of an argument, and only if it is closed.
_ARGUMENT = r"""(?s)(?:(["'])((?:\\\1|(?!\1).)*+)\1)(\S*)|\S+"""
_PLACEHOLDER = (
    r"\$(?P<plain>[0-9]+|@|ARGUMENTS)"
    r"|\$\{(?P<name>[0-9]+|@|ARGUMENTS):-(?P<default>[^}]*)\}"
    r"|\$\{@:(?P<start>[0-9]+)(?::(?P<length>[0-9]+))?\}"
)


def split_arguments(line: str) -> list[str]:
    return [
        word[2].replace("\\" + word[1], word[1]) + word[3] if word[1] else word[0]
        for word in re.finditer(_ARGUMENT, line)
    ]


def fill(template: str, arguments: list[str]) -> str:
    """One pass, so that a `$1` inside an argument stays text."""

    def value(found: re.Match[str]) -> str:
        if found["start"]:
            start = max(int(found["start"]), 1) - 1
            return " ".join(arguments[start:][: int(found["length"]) if found["length"] else None])
        name = found["plain"] or found["name"]
        chosen = arguments[int(name) - 1 : int(name)] if name.isdigit() else arguments
        return " ".join(chosen) or found["default"] or ""

    return re.sub(_PLACEHOLDER, value, template)


def _command(name: str, resource: Resource) -> Command:
    document = configuration.read_document(resource.path)
    body = document.body

    def expand(arguments: str = "") -> Prompt:
        if arguments.strip() and not re.search(_PLACEHOLDER, body):
            return Prompt(f"{body}\n\n{arguments.strip()}")  # What was typed is never dropped.
        return Prompt(fill(body, split_arguments(arguments)))

    summary = " ".join(document.text("description").split()) or body.partition("\n")[0][:80]
    hint = document.text("argument-hint")
    return Command(
        expand, name, summary, hint=hint, raw=True, source="prompt", source_info=resource.source_info
    )


@ext.setup
def find_templates(agent: Agent) -> None:
    flags, config = agent.flags, agent.config
    if agent.parent or flags.get("subcommand") not in (None, "doctor"):
        return
    given = flags.get("prompt_template") or ()
    taken = {
        command.name
        for loaded in agent.extensions.loaded
        for command in loaded.extension.commands
        if command.source == "extension"
    }
    for resource in config.resources("prompts", given, not flags.get("no_prompt_templates")):
        name = "-".join(os.path.basename(resource.path).removesuffix(".md").split())
        if name in taken:
            config.warn(f"Template not loaded: {resource.path}: there is already a /{name}")
            continue
        try:
            agent.commands.add(_command(name, resource))
            taken.add(name)
            agent.inventory.setdefault("Prompts", []).append(f"/{name}")
        except PithError as error:
            config.warn(f"Template not loaded: {error}")
