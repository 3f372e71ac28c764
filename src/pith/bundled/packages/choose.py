"""`pith config`: switching single resources and built-in extensions on and off."""

import os
from typing import Any, NamedTuple

from pith.api import Agent, Choice, PithError, did_you_mean
from pith.api.config import KINDS, Config, Kind, Resource, SaveScope, active_packages, find_resources
from pith.bundled.packages.console import parser, say
from pith.bundled.packages.entries import change_entry


class Item(NamedTuple):
    kind: Kind
    name: str
    enabled: bool
    resource: Resource | None = None  # None for a built-in extension

    @property
    def id(self) -> str:
        return f"{self.kind}/{self.name}" if self.resource else self.name

    @property
    def place(self) -> str:
        if self.resource is None:
            return ""
        place = self.resource.source if self.resource.origin == "package" else self.resource.path
        return place if self.resource.runnable else f"{place} (Pi only)"

    def __str__(self) -> str:
        return f"[{'x' if self.enabled else ' '}] {self.id:<32} {self.place}".rstrip()


async def configure(agent: Agent, argv: list[str]) -> int:
    arguments = parser("config", "Choose which resources load. Lists them where it cannot ask.", local=True)
    for flag in ("--enable", "--disable"):
        arguments.add_argument(
            flag, metavar="NAME", action="append", default=[], help="as listed; repeatable"
        )
    options, config = arguments.parse_args(argv), agent.config
    if options.scope == "global":
        config.decide(False, remember=False)  # Show what the user's own settings amount to.
    else:
        config.writable("project")
        config.decide(True, remember=False)
    items = _items(agent)
    changes = [(_named(items, name), True) for name in options.enable]
    changes += [(_named(items, name), False) for name in options.disable]
    if not changes and agent.ui.mode == "terminal":
        changes = await _ask(agent, items, options.scope)
    elif not changes:
        say("\n".join(map(str, items)))
    for item, on in changes:
        _switch(config, item, on, options.scope)
        say(str(item._replace(enabled=on)))
    return 0


async def _ask(agent: Agent, items: list[Item], scope: SaveScope) -> list[tuple[Item, bool]]:
    choices = [
        Choice(f"{item.kind}/{at}", item.id, item.place, item.enabled) for at, item in enumerate(items)
    ]
    title = "What loads everywhere" if scope == "global" else "What loads in this project"
    ticked = await agent.ui.select_many(title, choices)
    if ticked is None:
        return []
    wanted = [choice.value in ticked for choice in choices]
    return [(item, on) for item, on in zip(items, wanted, strict=True) if on != item.enabled]


def _items(agent: Agent) -> list[Item]:
    config = agent.config
    builtins = [
        Item("extensions", name, config.builtin_enabled(name.removeprefix("builtin:")))
        for name in agent.flags.get("builtins", ())
    ]
    found = [(kind, resource) for kind in KINDS for resource in find_resources(config, kind)]
    return builtins + [Item(kind, resource.name, resource.enabled, resource) for kind, resource in found]


def _named(items: list[Item], name: str) -> Item:
    path = os.path.abspath(name)
    found = [
        item
        for item in items
        if name in (item.id, item.name) or (item.resource and item.resource.path == path)
    ]
    if len(found) > 1:
        paths = ", ".join(item.resource.path for item in found if item.resource)
        raise PithError(f"{name} could be several. Give one of these paths: {paths}")
    if not found:
        known = [text for item in items for text in (item.id, item.name)]
        raise PithError(f"There is no {name}.{did_you_mean(name, known, 'See: pith config')}")
    return found[0]


def _with(patterns: list[str], target: str, on: bool) -> list[str]:
    return [pattern for pattern in patterns if pattern not in (f"+{target}", f"-{target}")] + [
        f"{'+' if on else '-'}{target}"
    ]


def _switch(config: Config, item: Item, on: bool, scope: SaveScope) -> None:
    layer, resource, kind = config.writable(scope), item.resource, item.kind
    if resource is None or resource.origin == "top-level":
        target = resource.path if resource else item.name
        if target.startswith(layer.folder + os.sep):
            target = os.path.relpath(target, layer.folder)
        config.save_list(kind, _with(getattr(layer.settings, kind), target, on), scope)
        return
    package = next(p for p, _ in active_packages(config) if p.entry.source == resource.source)
    target = os.path.relpath(resource.path, resource.base)
    source = package.source.name if package.source.kind == "local" else package.entry.source

    def change(entry: dict[str, Any] | None) -> dict[str, Any]:
        # A project adjusts the user's package with an entry that loads nothing by itself.
        entry = entry or {"source": source, "autoload": False}
        # An empty list means none, which a list of only `+` entries would no longer say.
        patterns = ["!**"] if entry.get(kind) == [] else entry.get(kind, [])
        return entry | {kind: _with(patterns, target, on)}

    change_entry(layer, package.source, change)
    config.reload()
