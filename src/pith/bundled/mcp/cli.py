"""`pith mcp ...`."""

import argparse
import asyncio
import os
import sys
from typing import Any, NoReturn

import msgspec

from pith.api import Agent, PithError, encode
from pith.api.config import read_json, update_json
from pith.bundled.mcp.config import EXPOSURES, Scope, file_of, namespace_of, parse_entry
from pith.bundled.mcp.hub import hub_of
from pith.bundled.mcp.manage import act, report

_OAUTH_OPTIONS = {
    "--oauth-client-id": "clientId",
    "--oauth-client-secret": "clientSecret",
    "--oauth-callback-port": "callbackPort",
    "--oauth-client-name": "clientName",
    "--oauth-client-registration": "clientRegistration",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PithError(f"{message}. See `{self.prog} --help`.")


def _parser() -> _Parser:
    parser = _Parser(
        "pith mcp", description="Configure, check and sign in to MCP servers.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="action", metavar="COMMAND")

    def command(name: str, help: str, **more: Any) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=help, description=help, allow_abbrev=False, **more)
        if name != "list":
            sub.add_argument("server")
            sub.add_argument("-l", "--local", action="store_true", help="use the project's .pi/mcp.json")
        return sub

    usage = "pith mcp add server [options] (--url URL | -- command [args...])"
    add = command("add", "add or replace a server", usage=usage)
    add.add_argument("--env", action="append", metavar="KEY=VALUE", help="for a command; repeatable")
    add.add_argument("--cwd", metavar="DIR", help="for a command")
    add.add_argument("--url", help="a streamable HTTP endpoint")
    add.add_argument("--header", action="append", metavar="KEY=VALUE", help="for a URL; repeatable")
    add.add_argument("--bearer-token-env-var", metavar="NAME", help="send `Authorization: Bearer ${NAME}`")
    for option, key in _OAUTH_OPTIONS.items():
        add.add_argument(option, dest=key, metavar="VALUE", type=int if key == "callbackPort" else str)
    add.add_argument("--exposure", choices=EXPOSURES, help="default: codemode")
    add.add_argument("--description", metavar="TEXT", help="what it offers, for the model")
    command("remove", "remove a server, keeping its sign-in")
    listing = command("list", "connect to every enabled server; exit 1 if any fails")
    listing.add_argument("--json", action="store_true")
    login = command("login", "sign in through the browser")
    login.add_argument("--timeout", type=float, default=300, metavar="SECONDS")
    command("logout", "delete a server's stored sign-in")
    return parser


async def main(agent: Agent, argv: list[str]) -> int:
    own, command = _split_command(argv) if argv[:1] == ["add"] else (argv, [])
    parser = _parser()
    try:
        options = parser.parse_args(own)
    except SystemExit:  # after --help
        return 0
    match options.action:
        case "add":
            _add(agent, options, command)
        case "remove":
            _remove(agent, options)
        case "list":
            return await _list(agent, options.json)
        case "login" | "logout":
            await _sign(agent, options)
        case _:
            parser.print_help()
    return 0


def _split_command(argv: list[str]) -> tuple[list[str], list[str]]:
    """The server's command starts after `--`, or at the first plain word after the server's name."""
    index, named = 1, False
    while index < len(argv) and argv[index] != "--":
        word = argv[index]
        if named and not word.startswith("-"):
            return argv[:index], argv[index:]
        named = named or not word.startswith("-")
        takes_value = word.startswith("--") and "=" not in word and word not in ("--local", "--help")
        index += 2 if takes_value else 1
    return argv[:index], argv[index + 1 :]


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in given or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise PithError(f"{option} takes KEY=VALUE")
    return {key: value for key, _, value in pairs}


def _add(agent: Agent, options: argparse.Namespace, command: list[str]) -> None:
    headers = _pairs("--header", options.header)
    if options.bearer_token_env_var:
        headers["Authorization"] = f"Bearer ${{{options.bearer_token_env_var}}}"
    oauth = {key: value for key in _OAUTH_OPTIONS.values() if (value := getattr(options, key)) is not None}
    local = {
        "command": "".join(command[:1]),
        "args": command[1:],
        "env": _pairs("--env", options.env),
        "cwd": options.cwd,
    }
    remote = {"url": options.url, "headers": headers, "oauth": oauth}
    if bool(command) == bool(options.url):
        raise PithError("Give either --url URL or, after --, a command. See `pith mcp add --help`.")
    if any((remote if command else local).values()):
        raise PithError("--env and --cwd go with a command; headers, tokens and --oauth-* go with --url")
    fields = local | remote | {"exposure": options.exposure, "description": options.description}
    raw = {key: value for key, value in fields.items() if value}
    name, (scope, path, present) = options.server, _file(agent, options)
    parse_entry(name, raw, scope, "Not added")
    for other in present:
        if other != name and namespace_of(other) == namespace_of(name):
            raise PithError(f'Not added: "{name}" would count as the same server as "{other}"')
    # Your own file may come to hold tokens, so a new one is private.
    update_json(path, ["mcpServers", name], raw, private=scope == "global" and not os.path.exists(path))
    print(f'{"Replaced" if name in present else "Added"} {scope} MCP server "{name}" in {path}.')
    print("Check it with: pith mcp list")
    _note_untrusted(agent)


def _remove(agent: Agent, options: argparse.Namespace) -> None:
    scope, path, present = _file(agent, options)
    if options.server not in present:
        raise PithError(f'There is no {scope} MCP server "{options.server}" in {path}')
    update_json(path, ["mcpServers", options.server], None)
    print(f'Removed {scope} MCP server "{options.server}" from {path}.')


async def _list(agent: Agent, as_json: bool) -> int:
    hub = hub_of(agent)
    hub.read_configuration()
    enabled = [server for server in hub.servers.values() if server.definition.entry.enabled]
    await asyncio.gather(*(server.load() for server in enabled), return_exceptions=True)
    found = report(hub)
    print(msgspec.json.format(encode(found)).decode() if as_json else found)
    for warning in hub.configuration.warnings:
        agent.ui.notify(warning, "warning")
    _note_untrusted(agent)
    return int(bool(found.errors) or any(server.state != "connected" for server in enabled))


async def _sign(agent: Agent, options: argparse.Namespace) -> None:
    hub = hub_of(agent)
    hub.read_configuration()
    _note_untrusted(agent)
    server = hub.find(options.server)
    if options.local and server.definition.scope != "project":
        raise PithError(f'"{server.name}" is defined in {server.definition.source}; leave out --local')
    seconds = getattr(options, "timeout", None)
    try:
        async with asyncio.timeout(seconds):
            print(await act(agent, hub, options.action, server))
    except TimeoutError:
        raise PithError(f"The sign-in was not finished within {seconds:g} s") from None


def _file(agent: Agent, options: argparse.Namespace) -> tuple[Scope, str, dict[str, Any]]:
    scope: Scope = "project" if options.local else "global"
    path = file_of(agent.config, scope)
    servers = (read_json(path, dict[str, Any]) or {}).get("mcpServers", {})
    if not isinstance(servers, dict):
        raise PithError(f"{path}: mcpServers must be an object")
    return scope, path, servers


def _note_untrusted(agent: Agent) -> None:
    path = file_of(agent.config, "project")
    if not agent.config.trusted and path != file_of(agent.config, "global") and os.path.exists(path):
        print(f"{path} is ignored until you start pith here and trust the project.", file=sys.stderr)
