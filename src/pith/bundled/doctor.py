"""`pith doctor`: what is loaded from where, what it costs, and what is broken."""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence

from pith.api import VERSION, Agent, Extension, PithError, UserMessage, encode, printable
from pith.api.config import GLOBAL_ONLY, active_packages, idle_keys, read_json, unknown_keys
from pith.api.llm import estimate_tokens
from pith.api.term import Bindings, ThemeFile

ext = Extension()

Row = Sequence[str]

_PROGRAMS = {
    "git": "git: packages",
    "npm": "npm: packages",
    "rg": "faster searches",
    "fd": "a faster find",
}


@ext.subcommand("doctor")
async def doctor(agent: Agent, argv: list[str]) -> int:
    description = "Show what is loaded, what it costs and what is broken. Exits with 1 if anything is."
    argparse.ArgumentParser("pith doctor", description=description).parse_args(argv)
    sections = await agent.extensions.sections()
    parts: dict[str, Sequence[Row]] = {
        f"pith {VERSION}": _setup(agent),
        "Extensions (time to load, tokens in every request)": await _extensions(agent),
        "Prompt": [(name, f"{_tokens(text)} tokens") for name, text in sections.items()],
        "Skills": _commands(agent, "skill", sections.get("skills", "")),
        "Templates": _commands(agent, "prompt", ""),
        "Themes": _themes(agent),
        "Packages": [
            (package.entry.source, package.scope, package.version or "", package.folder)
            for package, _ in active_packages(agent.config)
        ],
        "Settings that have no effect here": list(_idle_settings(agent)),
    }
    _check_files(agent)
    agent.show_warnings()
    said = [message for level, message in agent.flags.get("problems", ()) if level != "info"]
    # Pi's own extensions are listed above, and nothing about them needs fixing.
    problems = [message for message in dict.fromkeys(said) if not message.startswith("Not runnable")]
    text = "\n\n".join(f"{title}\n{_table(rows)}" for title, rows in parts.items() if rows)
    verdict = (
        "\n".join(["Problems", *(f"  {problem}" for problem in problems)])
        if problems
        else "No problems found."
    )
    print(printable(f"{text}\n\n{_short(verdict)}"))
    return 1 if problems else 0


def _short(text: str) -> str:
    """With `~` for the home folder, wherever a path starts with it."""
    return re.sub(rf"(?<!\S){re.escape(os.path.expanduser('~'))}(?=/)", "~", text)


def _table(rows: Sequence[Row]) -> str:
    rows = [[_short(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)


def _tokens(text: str) -> int:
    return estimate_tokens(UserMessage(text)) if text else 0


def _setup(agent: Agent) -> list[Row]:
    config = agent.config
    trust = "trusted" if config.trusted else "not trusted" if config.protected else "nothing needs trust"
    if config.protected and not config.trusted:
        trust += f"; ignoring {', '.join(config.protected)} (see /trust)"
    providers = sorted({model.provider for model in agent.models.available()})
    absent = [f"{name} (for {use})" for name, use in _PROGRAMS.items() if not shutil.which(name)]
    files = [layer.path for layer in config.layers if os.path.exists(layer.path)]
    return [
        ("Python", f"{sys.version.split()[0]} at {sys.executable}"),
        ("Agent folder", config.agent_dir),
        ("Project", f"{config.cwd} ({trust})"),
        ("Settings", ", ".join(files) or "defaults"),
        ("Providers", ", ".join(providers) or "none has credentials: use /login, or start a local server"),
        *([("Not on PATH", ", ".join(absent))] if absent else []),
    ]


async def _extensions(agent: Agent) -> list[Row]:
    declared = {tool.name: _tokens(encode(tool.spec).decode()) for tool in agent.tools.declared()}
    rows: list[Row] = []
    for loaded in reversed(agent.extensions.loaded):  # A tool counts for the last to define it.
        if loaded.extension is ext:
            continue
        tools = [name for name in declared if any(tool.name == name for tool in loaded.extension.tools)]
        sections = await agent.extensions.sections_of(loaded)
        tokens = sum(map(declared.pop, tools)) + sum(map(_tokens, sections.values()))
        note = "failed" if loaded.error else ", ".join(tools)
        rows.insert(0, (loaded.name, f"{loaded.milliseconds:5.1f} ms", f"{tokens:5} tokens", note))
    foreign = [resource for resource in agent.config.resources("extensions") if not resource.runnable]
    rows += [(resource.path, "", "", "not runnable: pith's extensions are Python") for resource in foreign]
    return rows


def _commands(agent: Agent, source: str, section: str) -> list[Row]:
    entries = {line.split()[1]: line for line in section.split("\n") if line.startswith("- ")}
    rows: list[Row] = []
    for name, command in agent.commands.all().items():
        if command.source == source and command.source_info:
            cost = [f"{_tokens(entries.get(name.removeprefix('skill:'), '')):4} tokens"] if section else []
            rows.append((f"/{name}", *cost, command.source_info["path"]))
    return rows


def _themes(agent: Agent) -> list[Row]:
    rows: list[Row] = []
    for resource in agent.config.resources("themes"):
        try:
            if theme := read_json(resource.path, ThemeFile):
                theme.resolve()
                rows.append((theme.name, resource.path))
        except PithError as error:
            agent.config.warn(str(error) if resource.path in str(error) else f"{resource.path}: {error}")
    return rows


def _idle_settings(agent: Agent) -> Iterator[Row]:
    for layer in agent.config.layers:
        for key, reason in idle_keys(layer.raw):
            yield key, layer.scope, reason
        for prefix, key, _ in unknown_keys(layer.raw, layer.settings):
            yield prefix + key, layer.scope, "neither Pi nor pith defines it"
        if layer.scope == "project":
            for key in layer.raw.keys() & set(GLOBAL_ONLY):
                yield key, layer.scope, "counts only in the user's settings"


def _check_files(agent: Agent) -> None:
    """Those that only the terminal, or only a later step, would read."""
    config = agent.config
    try:
        keys = read_json(os.path.join(config.agent_dir, "keybindings.json"), dict[str, str | list[str]])
        for warning in Bindings(keys or {}).warnings:
            config.warn(warning)
    except PithError as error:
        config.warn(str(error))
    auth = os.path.join(config.agent_dir, "auth.json")
    if os.path.exists(auth) and os.stat(auth).st_mode & 0o077:
        config.warn(f"Other users can read your credentials; run: chmod 600 {auth}")
    for layer in config.layers:
        for entry in (*layer.settings.skills, *layer.settings.prompts, *layer.settings.themes):
            path = os.path.join(layer.folder, os.path.expanduser(entry))
            if not re.search(r"^[-+!]|[*?]", entry) and not os.path.exists(path):
                config.warn(f"{layer.path} lists {entry}, which does not exist; correct or remove it")
    shell = config.settings.shell_path
    if shell and not shutil.which(os.path.expanduser(shell)):
        config.warn(f"shellPath is {shell}, which cannot be run; correct or remove the setting")
