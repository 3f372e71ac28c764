"""`pith update`: pith itself, packages or the model catalogue."""

import os
import sys
from functools import partial

from pith.api import Agent, PithError
from pith.api.config import Package, active_packages, fetch, run_installer
from pith.bundled.packages.console import parser, say, with_progress
from pith.bundled.packages.manage import lookup

_ITSELF = ("self", "pith", "pi")
# The file that a tool leaves in the environment that it made, and how that tool updates it.
_MANAGERS = {
    "uv-receipt.toml": ["uv", "tool", "upgrade", "--reinstall", "pith-agent"],
    "pipx_metadata.json": ["pipx", "upgrade", "--force", "pith-agent"],
}


async def update(agent: Agent, argv: list[str]) -> int:
    arguments = parser("update", "Update pith itself (the default), packages or the model catalogue.")
    arguments.add_argument("source", nargs="?", help="one package, or `self`")
    arguments.add_argument("--extension", metavar="SOURCE", help="one package")
    arguments.add_argument("--extensions", action="store_true", help="every package; pins are kept")
    arguments.add_argument("--models", action="store_true", help="the model catalogue")
    arguments.add_argument("--self", action="store_true", help="pith itself")
    arguments.add_argument("--all", action="store_true", help="every package, then pith itself")
    arguments.add_argument("--force", action="store_true", help="accepted as in Pi; pith always reinstalls")
    options, config = arguments.parse_args(argv), agent.config
    source = options.extension or (None if options.source in _ITSELF else options.source)
    every = options.extensions or options.all
    status = 0
    if options.models:
        from pith.api.providers import update_catalogue

        say(await update_catalogue(agent.models))
    if source or every:
        wanted = (
            {package.source.identity for package in lookup(config, source, config.layers)} if source else ()
        )
        packages = [p for p, _ in active_packages(config) if not source or p.source.identity in wanted]
        if not packages:
            say("No packages installed.")
        for package in packages:
            try:
                await _update_package(agent, package)
            except PithError as error:
                agent.ui.notify(f"{package.entry.source}: {error}", "error")
                status = 1
    if options.self or options.all or options.source in _ITSELF or not (source or every or options.models):
        await _update_itself(agent)
    return status


async def _update_package(agent: Agent, package: Package) -> None:
    name, before = package.entry.source, package.version
    if package.source.kind == "local":
        if not package.installed:
            raise PithError(f"{package.folder} does not exist")
        say(f"{name} is used in place")
    elif package.source.exact and package.satisfied:
        say(f"{name} is pinned")
    else:
        await with_progress(
            agent, f"Updating {name}", partial(fetch, package, agent.config.settings.npm_command)
        )
        changed = package.version != before
        say(f"{name} is now {package.version}" if changed and package.version else f"{name} is up to date")


async def _update_itself(agent: Agent) -> None:
    for marker, command in _MANAGERS.items():
        if os.path.exists(os.path.join(sys.prefix, marker)):
            outside = os.path.dirname(sys.prefix)
            await with_progress(
                agent, f"Running {' '.join(command)}", partial(run_installer, command, outside)
            )
            say("Updated pith")
            return
    raise PithError(
        "pith was not installed by `uv tool` or pipx, so update it the way you installed it "
        "(in a checkout: git pull). To update packages: pith update --extensions"
    )
