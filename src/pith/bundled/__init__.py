"""The extensions that come with pith, and when each is loaded: most cost no import until they are used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from pith.api import Agent, Extension, Source


def _struct(module: str, name: str = "Settings") -> Any:
    return getattr(import_module(f"{__name__}.{module}"), name)


# The type of each key under "pith" in settings.json. It is imported at start if that key is set.
SECTIONS: dict[str, Callable[[], Any]] = {
    "bash": lambda: _struct("tools.shell", "BashSettings"),
    "docs": lambda: _struct("docs.settings"),
    "lsp": lambda: _struct("lsp.catalogue"),
    "permissions": lambda: _struct("permissions"),
    "sandbox": lambda: bool | _struct("sandbox.settings"),
    "subagent": lambda: _struct("subagent.child"),
    "undo": lambda: _struct("undo"),
}


def _bundle(package: str, name: str | None = None, **when: Any) -> Source:
    def load() -> Extension:
        extension: Extension = import_module(f"{__name__}.{package}").ext
        return extension

    return Source(f"builtin:{name or package}", load, **when)


def _on_demand(package: str, name: str | None = None, **when: Any) -> Source:
    return _bundle(package, name, **{"wanted": lambda agent: False, "commands": True} | when)


def _switched_on(section: str, flag: str) -> Callable[[Agent], bool]:
    return lambda agent: bool(agent.flags.get(flag)) or section in agent.config.section_names


def _has_mcp_servers(agent: Agent) -> bool:
    return bool(agent.flags.get("mcp_servers") or agent.config.file("mcp.json"))


def _has_mcp_credentials(agent: Agent) -> bool:
    return _has_mcp_servers(agent) or bool(agent.config.file("mcp-auth.json"))


# What makes pith work at all, or keeps it safe. No flag or setting leaves these out.
CORE = (
    _bundle("sandbox", wanted=_switched_on("sandbox", "sandbox")),
    _bundle("permissions", wanted=_switched_on("permissions", "ask")),
    _bundle("secrets"),
    _bundle("mcp.secrets", wanted=_has_mcp_credentials),
    _bundle("tools"),
    _bundle("prompt"),
    _bundle("context_files"),
    _bundle("skills"),
    _bundle("templates"),
    _bundle("limits"),
    _bundle("retry"),
    _bundle("compaction"),
    _bundle("undo"),
    _on_demand("models", subcommands=("auth", "list-models")),
    _on_demand("sessions"),
    _on_demand("export", subcommands=("export",)),
    _on_demand("context_report"),
    _on_demand("settings"),
    _on_demand("basics"),
    _on_demand("folders"),
    _on_demand(
        "packages", commands=False, subcommands=("install", "remove", "uninstall", "list", "update", "config")
    ),
    _on_demand("doctor", commands=False, subcommands=("doctor",)),
)

# Left out by --no-extensions, or by "-builtin:NAME" in the `extensions` setting.
OPTIONAL = (
    _on_demand("codemode", tools=("codemode",), commands=False),
    _on_demand("tool_search", "tool-search", tools=("tool_search",), commands=False),
    _on_demand("mcp", wanted=_has_mcp_servers, subcommands=("mcp",)),
    _on_demand("llama", "llama.cpp"),
    _on_demand("lsp", tools=("lsp",)),
    _on_demand(
        "subagent", wanted=lambda agent: agent.parent is not None, tools=("subagent",), commands=False
    ),
    _on_demand("docs", tools=("docs",), commands=False, subcommands=("docs",)),
)
