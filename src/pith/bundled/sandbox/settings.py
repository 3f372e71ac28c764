"""`"pith": {"sandbox": ...}`, which a project can tighten but not loosen."""

from pith.api import Agent, Record, replace
from pith.api.config import convert


class Settings(Record, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    network: bool | None = None
    writable: list[str] = []
    hidden: list[str] = []
    visible: list[str] = []  # exceptions to what is hidden by default
    keep_env: list[str] = []


def read_settings(agent: Agent) -> Settings:
    found = {}
    for layer in agent.config.layers:
        raw = layer.settings.pith.get("sandbox")
        if raw is not None:
            raw = {"enabled": raw} if isinstance(raw, bool) else raw
            found[layer.scope] = convert(raw, Settings, layer.path, "pith.sandbox")
    off = Settings(enabled=False)
    user, project = found.get("user", off), found.get("project", off)
    if project.network or project.writable or project.visible or project.keep_env:
        agent.ui.notify("A project cannot loosen the sandbox: what it grants is ignored", "warning")
    return replace(
        user,
        enabled=bool(agent.flags.get("sandbox")) or user.enabled or project.enabled,
        network=bool(user.network) and project.network is not False,
        hidden=user.hidden + project.hidden,
    )
