"""`pith auth ...`, with the forms and exit statuses of `pi auth`."""

import argparse
import re

from pith.api import Agent, Cancelled, PithError, encode
from pith.api.providers import Provider
from pith.bundled.models.logins import connect, logout

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_EXIT_STATUS = {"ready": 0, "not_ready": 1, "invalid": 2}


async def auth(agent: Agent, argv: list[str]) -> int:
    parser = _parser()
    try:
        options = parser.parse_args(argv)
        if "model" in options and not (options.provider or options.model):
            parser.error(f"{options.command} needs --provider or --model")
    except SystemExit as stop:
        return 0 if not stop.code else 2 if argv[0] == "check" else 1
    if options.command is None:
        parser.print_help()
    elif options.command == "check":
        return await _check(agent, options)
    elif options.command == "login":
        print(await _login(agent, options))
    elif options.command == "logout":
        print(await logout(agent, options.provider))
    else:
        print(await _credential(agent, options))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "pith auth", description="Store, check and print model providers' credentials."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    login = commands.add_parser("login", help="sign in with an account, or store an API key")
    login.add_argument("provider")
    method = login.add_mutually_exclusive_group()
    method.add_argument("--api-key", action="store_true", help="store a key, typed or piped in")
    method.add_argument("--no-browser", action="store_true", help="only print the sign-in address")
    commands.add_parser("logout", help="remove stored credentials").add_argument("provider")
    check = commands.add_parser("check", help="print ready, not_ready or invalid, and exit with 0, 1 or 2")
    key = commands.add_parser("print-api-key", help="print the API key")
    token = commands.add_parser("print-bearer-token", help="print a sign-in's token, renewed if need be")
    for command in (check, key, token):
        command.add_argument("--provider")
        command.add_argument("--model", help="use this model's provider")
    check.add_argument("--json", action="store_true", help="print the result as JSON")
    check.add_argument("--credentials", action="store_true", help="print the credential too")
    check.add_argument("--no-refresh", action="store_true", help="leave an expired token as it is")
    token.add_argument("--min-expiry", type=_duration, default=60, metavar="TIME", help="such as 30m")
    return parser


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(ms|s|m|h)", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError("give a number with ms, s, m or h, such as 30m")
    return float(match[1]) * _SECONDS[match[2]]


async def _login(agent: Agent, options: argparse.Namespace) -> str:
    provider = agent.models.provider(options.provider)
    with_account = bool(provider.vendor.login) and not options.api_key
    try:
        return await connect(
            agent, provider, with_account=with_account, browser=not options.no_browser and agent.ui.can_ask
        )
    except Cancelled:
        hint = "" if agent.ui.can_ask else " Run this in a terminal, or pipe the answer in."
        raise PithError(f"Nothing was entered, so nothing was saved.{hint}") from None


def _provider(agent: Agent, options: argparse.Namespace) -> Provider:
    models = agent.models
    name = models.resolve(options.model, options.provider)[0].provider if options.model else options.provider
    return models.provider(name)


def _is_signed_in(agent: Agent, provider: Provider) -> bool:
    stored = agent.models.credentials.get(provider.id)
    return stored is not None and stored.type == "oauth"


async def _credential(agent: Agent, options: argparse.Namespace) -> str:
    provider, access = _provider(agent, options), agent.models.access
    wants_token = options.command == "print-bearer-token"
    if wants_token != _is_signed_in(agent, provider):
        has = "no sign-in, so no bearer token" if wants_token else "a sign-in, not an API key"
        raise PithError(f"{provider.name} has {has}.")
    valid_for = options.min_expiry if wants_token else 0
    key = await access.key(provider, valid_for=valid_for)
    if key is None:
        raise PithError(access.how_to_get_key(provider))
    if (stored := access.store.get(provider.id)) and stored.expires_within(valid_for):
        raise PithError(f"Even a new token from {provider.name} does not last as long as --min-expiry asks.")
    return key


async def _check(agent: Agent, options: argparse.Namespace) -> int:
    result = {"status": "not_ready", "provider": options.provider or options.model}
    try:
        result |= await _readiness(agent, options)
    except PithError as error:
        agent.ui.notify(str(error), "error")
        result |= {"status": "invalid", "reason": "invalid_state"}
    print(encode(result).decode() if options.json else result.get("credentials", result["status"]))
    return _EXIT_STATUS[result["status"]]


async def _readiness(agent: Agent, options: argparse.Namespace) -> dict[str, str]:
    if not options.model and not agent.models.find(options.provider):
        return {"reason": "provider_not_found"}
    provider = _provider(agent, options)
    if not agent.models.has_credentials(provider.id):
        return {"provider": provider.id, "reason": "credentials_not_configured"}
    key = await agent.models.access.key(provider, valid_for=None if options.no_refresh else 60)
    if options.credentials and not key:
        return {"provider": provider.id, "reason": "credential_not_available"}
    kind = "oauth" if _is_signed_in(agent, provider) else "api_key"
    ready = {"status": "ready", "provider": provider.id, "authType": kind}
    return ready | ({"credentials": key} if options.credentials and key else {})
