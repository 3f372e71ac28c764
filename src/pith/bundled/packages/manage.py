"""Installing, removing and listing packages."""

import os
from functools import partial

from pith.api import Agent, PithError, did_you_mean
from pith.api.config import (
    KINDS,
    SUFFIXES,
    Config,
    Layer,
    Package,
    PackageEntry,
    discard,
    fetch,
    listed_packages,
    package_resources,
    parse_source,
)
from pith.bundled.packages.console import parser, say, with_progress
from pith.bundled.packages.entries import change_entry, spelling

_SOURCE_HELP = (
    "npm:name[@version], git:host/owner/repository[@ref], a git URL, pypi:name[==version] or a path"
)
_NOUNS = {"extensions": "extension", "skills": "skill", "prompts": "template", "themes": "theme"}


async def install(agent: Agent, argv: list[str]) -> int:
    arguments = parser("install", "Install packages and add them to the settings.", local=True)
    arguments.add_argument("source", nargs="+", help=_SOURCE_HELP)
    options, config = arguments.parse_args(argv), agent.config
    layer = config.writable(options.scope)
    for text in options.source:
        source = parse_source(text, config.cwd)
        package = Package(PackageEntry(spelling(text, source, layer)), source, layer.scope, layer.folder)
        if source.kind == "local":
            _check_path(text, package.folder)
        await with_progress(agent, f"Installing {text}", partial(_install, config, layer, package))
        say("\n".join([f"Installed {text}", *describe(config, package)]))
    if layer.scope == "project" and not config.trusted:
        say("It loads once you trust this project: start pith here, or pass --approve.")
    return 0


def _install(config: Config, layer: Layer, package: Package) -> None:
    def record() -> None:
        change_entry(layer, package.source, lambda entry: (entry or {}) | {"source": package.entry.source})

    if package.source.kind == "local":
        record()
    else:
        fetch(package, config.settings.npm_command, record)


def _check_path(text: str, path: str) -> None:
    if not text.strip() or not os.path.exists(path):
        raise PithError(f'"{text}" does not exist. Other sources start with npm:, git: or pypi:.')
    if os.path.isfile(path) and not path.endswith(SUFFIXES["extensions"]):
        wheel = f" For a wheel: pith install 'pypi:NAME @ file://{path}'" if path.endswith(".whl") else ""
        raise PithError(f"{text} is neither a folder nor an extension.{wheel}")


def lookup(config: Config, text: str, layers: list[Layer]) -> list[Package]:
    """The configured packages that `text` means: as it would be installed, as it is listed, or by name."""
    everything = [package for layer in layers for package in listed_packages(config, layer)]
    identity = parse_source(text, config.cwd).identity
    exact = [package for package in everything if package.source.identity == identity]
    named = [package for package in everything if text in (package.entry.source, package.source.name)]
    if found := exact or named:
        return found
    advice = did_you_mean(text, [package.entry.source for package in everything], "See: pith list")
    files = " or ".join(layer.path for layer in layers)
    raise PithError(f"{text} is not in {files}.{advice}")


async def remove(agent: Agent, argv: list[str]) -> int:
    arguments = parser("remove", "Remove packages and their settings. Local files stay.", local=True)
    arguments.add_argument("source", nargs="+", help="as `pith list` shows it")
    options, config = arguments.parse_args(argv), agent.config
    layer = config.writable(options.scope)
    for text in options.source:
        package = lookup(config, text, [layer])[0]
        await with_progress(agent, f"Removing {text}", partial(discard, package, config.settings.npm_command))
        change_entry(layer, package.source, lambda entry: None)
        say(f"Removed {text}")
    return 0


async def show(agent: Agent, argv: list[str]) -> int:
    parser("list", "List the packages in the settings, and what each holds.").parse_args(argv)
    config = agent.config
    lines = []
    for layer in config.layers:
        packages = listed_packages(config, layer)
        lines += [f"{layer.scope.capitalize()} packages:"] if packages else []
        for package in packages:
            lines += [f"  {package.entry.source}", *(f"  {line}" for line in describe(config, package))]
    say("\n".join(lines) or "No packages installed.")
    if not config.trusted and os.path.exists(os.path.join(config.project_dir, "settings.json")):
        say("This project is not trusted, so its packages are left out. Pass --approve to see them.")
    return 0


def describe(config: Config, package: Package) -> list[str]:
    if not package.installed:
        if package.scope == "project" and not package.entry.autoload:
            return ["  adjusts the user's package"]
        return [f"  missing: {package.folder}"]
    counts, foreign = [], []
    for kind in KINDS:
        resources = package_resources(config, package, kind)
        foreign += [os.path.relpath(item.path, item.base) for item in resources if not item.runnable]
        if usable := [item for item in resources if item.runnable]:
            off = sum(not item.enabled for item in usable)
            counts.append(
                f"{len(usable)} {_NOUNS[kind]}{'s' * (len(usable) > 1)}" + f" ({off} off)" * bool(off)
            )
    version = f"version {package.version}: " if package.version else ""
    lines = [package.folder, version + (", ".join(counts) or "nothing that pith can load")]
    if foreign:
        lines.append(f"not runnable, as pith's extensions are Python: {', '.join(foreign)}")
    return [f"  {line}" for line in lines]
