"""The command line's options. They are Pi's, and a few more."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from pith.types.errors import PithError, did_you_mean
from pith.types.messages import THINKING_LEVELS

if TYPE_CHECKING:
    from pith.agent.extension import Flag

SUBCOMMANDS = {
    "auth": "Log in to a provider, log out, or check credentials",
    "install": "Install a package of extensions, skills, templates and themes",
    "remove": "Remove a package",
    "uninstall": "The same as remove",
    "list": "List the installed packages",
    "update": "Update packages, or with --models the model catalogue",
    "config": "Choose which of the packages' resources load",
    "mcp": "Add, remove, list or log in to MCP servers",
    "docs": "Index and search your documents",
    "doctor": "Show what is loaded, what it costs and what is broken",
    "completions": "Print the completion script for bash, zsh or fish",
}


Parsed = tuple[dict[str, Any], list[str], list[str]]


class UsageError(PithError):
    """The command line is wrong."""


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"`{text}` is not a whole number above 0")
    return int(text)


def _dollars(text: str) -> float:
    digits = text.removeprefix("$")
    if not digits.replace(".", "", 1).isdecimal() or float(digits) <= 0:
        raise ValueError(f"`{text}` is not an amount above 0, such as 2.50")
    return float(digits)


def _folder(text: str) -> str:
    path = os.path.realpath(os.path.expanduser(text))
    if not os.path.isdir(path):
        raise ValueError(f"{text} is not a folder")
    return path


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it cannot be empty")
    return text


def _path(text: str) -> str:
    return os.path.abspath(os.path.expanduser(text))


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def _value(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


def _repeated(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return _value(metavar, f"{help} (repeatable)", action="append", **more)


OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "modes": {
        "-p --print": _switch("Run the prompts, print the answer and exit"),
        "--mode": _value("MODE", "text, json, rpc or acp", choices=("text", "json", "rpc", "acp")),
        "--export": _value("FILE", "Write a session as HTML, to the path that follows if any, and exit"),
        "--tui-mode": _value("MODE", "Only regular exists", choices=("regular", "fullscreen")),
        "--verbose": _switch("List what was loaded, despite quietStartup"),
        "-h --help": _switch("Show this help"),
        "-v --version": _switch("Show the version"),
    },
    "model": {
        "--model": _value("PATTERN", "provider/id:level, or a part of a model's name"),
        "--provider": _value("NAME", "Look for --model under this provider only"),
        "--api-key": _value("KEY", "A key for this run only"),
        "--thinking": _value("LEVEL", ", ".join(THINKING_LEVELS), choices=THINKING_LEVELS),
        "--models": _value("PATTERNS", "The models to cycle through, separated by commas", type=_names),
        "--list-models": _value("SEARCH", "List the available models and exit", nargs="?", const=""),
    },
    "session": {
        "-c --continue": _switch("Continue this directory's latest session"),
        "-r --resume": _switch("Pick a session to resume"),
        "--session": _value("PATH|ID", "Open this session", type=_filled),
        "--session-id": _value("ID", "Open this directory's session with that id, or create it"),
        "--fork": _value("PATH|ID", "Go on in a copy of this session", type=_filled),
        "--session-dir": _value("DIR", "Where sessions are kept", type=_path),
        "--no-session": _switch("Save nothing"),
        "-n --name": _value("NAME", "Name the session", type=_filled),
    },
    "tools": {
        "-t --tools": _value(
            "LIST", "Only these tools; or +name and -name to change the default", type=_names
        ),
        "-xt --exclude-tools": _value("LIST", "Turn these tools off", type=_names, action="extend"),
        "-nbt --no-builtin-tools": _switch("Turn the built-in tools off"),
        "-nt --no-tools": _switch("Turn all tools off"),
    },
    "safety": {
        "--ask": _switch("Review every change and command before it runs"),
        "--sandbox": _switch("Confine tools to the project, with no network"),
        "--add-dir": _repeated("DIR", "Work in this folder too", type=_folder),
        "--max-turns": _value("N", "Fail a prompt that needs more than N replies", type=_count),
        "--max-cost": _value("USD", "Fail once this much is spent", type=_dollars),
        "-a --approve": {"action": "store_const", "const": True, "help": "Trust the project's .pi folder"},
        "-na --no-approve": {"action": "store_const", "const": False, "dest": "approve", "help": "Ignore it"},
        "--offline": _switch("Make no request that was not asked for (PI_OFFLINE=1)"),
    },
    "resources": {
        "--system-prompt": _value("TEXT|FILE", "Replace the system prompt"),
        "--append-system-prompt": _repeated("TEXT|FILE", "Add to the system prompt"),
        "-e --extension": _repeated("PATH", "Load an extension"),
        "--skill": _repeated("PATH", "Load a skill"),
        "--prompt-template": _repeated("PATH", "Load a template"),
        "--theme": _repeated("PATH", "Load a theme"),
        "--use-theme": _value("NAME", "The theme for this run"),
        "-ne --no-extensions": _switch("Load no extension but those given with -e"),
        "-ns --no-skills": _switch("Load no skill but those given"),
        "-np --no-prompt-templates": _switch("Load no template but those given"),
        "--no-themes": _switch("Load no theme but those given"),
        "-nc --no-context-files": _switch("Ignore AGENTS.md and CLAUDE.md"),
        "--no-mcp": _switch("Use no MCP server"),
        "--agent-dir": _value("DIR", "The configuration folder, in place of ~/.pi/agent", type=_path),
    },
}


def _options(extra: Mapping[str, "Flag"]) -> dict[str, dict[str, dict[str, Any]]]:
    added = {
        f"--{name}": _switch(flag.help) if isinstance(flag.default, bool) else _value("VALUE", flag.help)
        for name, flag in extra.items()
        if not any(f"--{name}" in names.split() for group in OPTIONS.values() for names in group)
    }
    return OPTIONS | {"extensions": added}


def help_text(extra: Mapping[str, "Flag"]) -> str:
    import argparse

    commands = "\n".join(f"  pith {name:<12} {purpose}" for name, purpose in SUBCOMMANDS.items())
    parser = argparse.ArgumentParser(
        usage="pith [options] [@files...] [prompts...]",
        description=f"A minimal coding agent for the terminal.\n\ncommands:\n{commands}",
        add_help=False,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 36, 100),
    )
    for title, options in _options(extra).items():
        group = parser.add_argument_group(title)
        for names, fields in options.items():
            group.add_argument(*names.split(), **fields | {"help": fields["help"].replace("%", "%%")})
    return parser.format_help()


def parse(argv: Sequence[str], extra: Mapping[str, "Flag"] = {}) -> Parsed:
    """The options that were given, the other words, and the unknown long options.

    argparse only writes the help: it cannot take `--tools -bash`, and costs milliseconds at every start.
    """
    known = {
        name: (names.split(), fields)
        for options in _options(extra).values()
        for names, fields in options.items()
        for name in names.split()
    }
    flags: dict[str, Any] = {}
    words: list[str] = []
    unknown: list[str] = []
    rest = list(argv)
    while rest:
        word = rest.pop(0)
        name, equals, value = word.partition("=")
        if word == "--":
            words += rest
            break
        if name not in known:
            is_option = len(name) > 1 and name.startswith("-") and len(name.split()) == 1
            if is_option and not name.startswith("--"):
                raise UsageError(f"unknown option {name}")
            (unknown if is_option else words).append(name if is_option else word)
            continue
        names, fields = known[name]
        if not equals and rest and _takes(fields, rest[0]):
            equals, value = "=", rest.pop(0)
        try:
            given = _given(name, fields, value if equals else None)
        except ValueError as error:
            raise UsageError(f"{names[-1]}: {error}") from None
        key = fields.get("dest") or names[-1][2:].replace("-", "_")
        flags[key] = flags.get(key, []) + given if fields.get("action") in ("append", "extend") else given
    return flags, words, unknown


def _given(name: str, fields: dict[str, Any], text: str | None) -> Any:
    if "metavar" not in fields:
        if text is not None:
            raise UsageError(f"{name} takes no value")
        return fields.get("const", True)
    if text is None and "const" in fields:
        return fields["const"]
    if text is None or text == "--":
        raise UsageError(f"{name} needs a value")
    if text not in fields.get("choices", [text]):
        raise ValueError(f"invalid choice `{text}`: choose from {', '.join(fields['choices'])}")
    value = fields.get("type", str)(text)
    return [value] if fields.get("action") == "append" else value


def _takes(fields: dict[str, Any], word: str) -> bool:
    optional = "nargs" in fields
    return "metavar" in fields and not (optional and word.startswith("-"))


def reject(unknown: Sequence[str], extra: Mapping[str, "Flag"]) -> NoReturn:
    names = [names.split()[-1] for options in _options(extra).values() for names in options]
    raise UsageError(f"unknown option {unknown[0]}.{did_you_mean(unknown[0], names, 'See: pith --help')}")
