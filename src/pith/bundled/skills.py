"""Agent Skills: names and descriptions go into the prompt, and a body is read when it is wanted."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from pith.api import Agent, Command, Disposition, Extension, Input, PithError, Proceed, Prompt, replace
from pith.api import config as configuration

if TYPE_CHECKING:
    from pith.api.config import Document, Resource

ext = Extension()

MAX_NAME = 64
MAX_DESCRIPTION = 1024

_INTRODUCTION = (
    "When a task fits one of these skills, read its file first and follow it. "
    "Paths in a skill are relative to its folder."
)


class Skill:
    def __init__(self, resource: Resource, document: Document) -> None:
        folder, file = os.path.split(resource.path)
        fallback = os.path.basename(folder) if file.lower() == "skill.md" else file.removesuffix(".md")
        self.resource = resource
        self.name = "-".join((document.text("name") or fallback).replace("/", " ").split())
        self.description = " ".join(document.text("description").split())
        self.advertised = not document.flag("disable-model-invocation")
        self.fingerprint = hash(document.body)

    def invoke(self, request: str = "") -> Prompt:
        path = self.resource.path
        body = configuration.read_document(path).body
        name = self.name.replace('"', "'")
        note = f"Paths here are relative to {os.path.dirname(path)}."
        block = f'<skill name="{name}" location="{path}">\n{note}\n\n{body}\n</skill>'
        return Prompt(f"{block}\n\n{request.strip()}".rstrip())

    def entry(self) -> str:
        line = f"- {self.name} ({self.resource.path}): {self.description[:MAX_DESCRIPTION]}"
        return " ".join(line.replace("</skills", "<\\/skills").splitlines())


class Library(dict[str, Skill]):
    """The skills by name."""


def _read(agent: Agent, resource: Resource) -> Skill | None:
    path, warn = resource.path, agent.config.warn
    try:
        document = configuration.read_document(path)
    except PithError as error:
        warn(f"Skill not loaded: {error}")
        return None
    skill = Skill(resource, document)
    if not skill.description:
        # Other Markdown files, such as a README, may lie among skills without being one.
        if os.path.basename(path).lower() == "skill.md" or resource.source == "cli":
            warn(f"Skill not loaded: {path}: add a `description:` line between two --- lines at the top")
        return None
    if len(skill.name) > MAX_NAME or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", skill.name):
        warn(f"{path}: a skill's name should be at most {MAX_NAME} lower-case letters, digits and hyphens")
    if len(skill.description) > MAX_DESCRIPTION:
        warn(f"{path}: the model sees only the first {MAX_DESCRIPTION} characters of the description")
    return skill


@ext.setup
def find_skills(agent: Agent) -> None:
    flags, config = agent.flags, agent.config
    if agent.parent or flags.get("subcommand") not in (None, "doctor"):
        return
    library = agent.state(Library)
    for resource in config.resources("skills", flags.get("skill") or (), not flags.get("no_skills")):
        if skill := _read(agent, resource):
            first = library.setdefault(skill.name, skill)
            if first.fingerprint != skill.fingerprint:
                config.warn(
                    f'Skill not loaded: {resource.path}: "{skill.name}" is also {first.resource.path}'
                )
    if library:
        agent.inventory["Skills"] = list(library)
    for name, skill in library.items() if config.settings.enable_skill_commands else ():
        agent.commands.add(
            Command(
                skill.invoke,
                f"skill:{name}",
                skill.description,
                hint="[request]",
                raw=True,
                source="skill",
                source_info=skill.resource.source_info,
            )
        )


@ext.around(Input, order=100)
async def invoke_unlisted(agent: Agent, given: Input, proceed: Proceed[Input, Disposition]) -> Disposition:
    """With `enableSkillCommands` off, skills are missing from completion but still work when typed."""
    if given.text.startswith("/skill:") and not agent.config.settings.enable_skill_commands:
        name, *request = given.text.split(maxsplit=1)
        if skill := agent.root.state(Library).get(name.removeprefix("/skill:")):
            given = replace(given, text=skill.invoke(*request).text)
    return await proceed(given)


@ext.section("skills")
def advertise(agent: Agent) -> str | None:
    entries = [skill.entry() for skill in agent.root.state(Library).values() if skill.advertised]
    if entries and (agent.tools.is_on("read") or agent.tools.is_on("bash")):
        return "\n".join(["<skills>", _INTRODUCTION, *entries, "</skills>"])
    return None
