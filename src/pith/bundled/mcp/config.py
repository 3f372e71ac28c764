"""mcp.json: which servers there are, and how their tools reach the model."""

import os
import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pith.api import Exposure, PithError, Record, closest, replace
from pith.api.config import Config, convert, read_json, unknown_key, unknown_keys

Json = dict[str, Any]
Scope = Literal["global", "project", "session"]
Written = Literal["codemode", "deferred", "direct", "hidden", "codemode-deferred"]

EXPOSURES: tuple[Exposure, ...] = ("direct", "codemode", "deferred", "hidden")  # widest first
STATELESS = "2026-07-28"
_OVERRIDABLE = {"enabled": "enabled", "exposure": "exposure", "toolExposure": "tool_exposure"}
_URL = r"https?://([^/@]*@)?([\w.-]+|\[[\w:.]+\])(:\d+)?([/?#]|$)"
_LOOPBACK = r"http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)"


class OAuth(Record, frozen=True):
    client_id: str | None = None
    client_secret: str | None = None
    callback_port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    callback_url: str | None = None
    scope: str | None = None
    client_name: str | None = None
    client_registration: Literal["auto", "dcr", "cimd"] = "auto"
    auth_server_metadata_url: str | None = None


class ProviderAuth(Record, frozen=True):
    provider: str


class Entry(Record, frozen=True):
    type: Literal["stdio", "http", "streamable-http"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuth = OAuth()
    auth: ProviderAuth | None = None
    description: str = ""
    enabled: bool = True
    timeout: Annotated[float, Meta(gt=0)] = 60
    protocol: Literal["auto", "2026-07-28"] = "auto"
    exposure: Written = "codemode"
    tool_exposure: dict[str, Written] = {}

    @property
    def uses_oauth(self) -> bool:
        return bool(self.url) and not self.auth and "authorization" not in map(str.lower, self.headers)

    @property
    def exposures(self) -> set[Exposure]:
        return set(map(_exposure, [self.exposure, *self.tool_exposure.values()]))

    def exposure_of(self, tool: str | None) -> Exposure:
        """A tool's exposure or, for None, the server's."""
        if tool is None or not self.tool_exposure:
            return _exposure(self.exposure)
        matching = (value for key, value in self.tool_exposure.items() if fnmatchcase(tool, key))
        return _exposure(self.tool_exposure.get(tool) or next(matching, self.exposure))


class Definition(Struct, frozen=True):
    """A server's entry, and where it stands. `override` is the project file that adjusts a global one."""

    name: str
    entry: Entry
    scope: Scope
    source: str
    override: str | None = None

    @property
    def namespace(self) -> str:
        return namespace_of(self.name)


class _File(Record, frozen=True):
    mcp_servers: Json = {}
    auto_enable_codemode: bool | None = None


class Configuration:
    """The servers by namespace. A faulty entry is in `errors` and skipped; a faulty file raises."""

    def __init__(self) -> None:
        self.servers: dict[str, Definition] = {}
        self.auto_enable_codemode = True
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def read(self, config: Config, for_session: Json) -> None:
        self._add_all(for_session, "session", "the client's MCP servers")
        self._read(file_of(config, "global"), "global")
        if config.trusted and config.project_dir != config.agent_dir:
            self._read(file_of(config, "project"), "project")

    def _read(self, path: str, scope: Scope) -> None:
        raw = read_json(path, Json) or {}
        raw.pop("$schema", None)
        file = convert(raw, _File, path)
        self._warn_of_keys(raw, file, path, "")
        if file.auto_enable_codemode is not None:
            self.auto_enable_codemode = file.auto_enable_codemode
        self._add_all(file.mcp_servers, scope, path)

    def _add_all(self, entries: Json, scope: Scope, path: str) -> None:
        for name, raw in entries.items():
            earlier = self.servers.get(namespace_of(name))
            if earlier and path in (earlier.source, earlier.override):
                self.errors.append(f'{path}: "{name}" is skipped, since it counts as "{earlier.name}"')
                continue
            try:
                self.servers[namespace_of(name)] = self._define(name, raw, scope, path, earlier)
            except PithError as error:
                # The entry may have been meant to restrict the earlier one, so that goes too.
                self.servers.pop(namespace_of(name), None)
                self.errors.append(str(error))

    def _define(self, name: str, raw: Any, scope: Scope, path: str, earlier: Definition | None) -> Definition:
        only_adjusts = isinstance(raw, dict) and not raw.keys() & {"command", "url", "type"}
        if scope == "project" and earlier and only_adjusts:
            given = convert(raw, Entry, path, f"mcpServers.{name}")
            if others := raw.keys() - _OVERRIDABLE.keys():
                raise PithError(
                    f"{path}: mcpServers.{name} overrides a server, so it cannot set {min(others)}"
                )
            changes = {field: getattr(given, field) for key, field in _OVERRIDABLE.items() if key in raw}
            return replace(earlier, entry=replace(earlier.entry, **changes), override=path)
        entry = parse_entry(name, raw, scope, path)
        self._warn_of_keys(raw, entry, path, f"mcpServers.{name}.")
        return Definition(name, entry, scope, path)

    def _warn_of_keys(self, raw: Any, typed: Any, path: str, prefix: str) -> None:
        for where, key, known in unknown_keys(raw, typed, prefix):
            self.warnings.append(unknown_key(path, where + key, closest(key, known)))


def file_of(config: Config, scope: Scope) -> str:
    return os.path.join(config.project_dir if scope == "project" else config.agent_dir, "mcp.json")


def namespace_of(name: str) -> str:
    return "mcp__" + name.replace("-", "_")


def parse_entry(name: str, raw: Any, scope: Scope, path: str) -> Entry:
    if not (name.isascii() and namespace_of(name).isidentifier() and name):
        raise PithError(f'{path}: the server name "{name}" may hold only letters, digits, _ and -')
    if isinstance(raw, dict) and raw.get("type") == "sse":
        raise PithError(
            f"{path}: mcpServers.{name} uses the old SSE transport; try the server's /mcp address"
        )
    entry = convert(raw, Entry, path, f"mcpServers.{name}")
    if fault := _fault(entry, scope):
        raise PithError(f"{path}: mcpServers.{name} {fault}")
    return entry


def _fault(entry: Entry, scope: Scope) -> str | None:
    oauth = entry.oauth
    if bool(entry.command) == bool(entry.url):
        return "needs either a command or a url"
    if entry.type and (entry.type == "stdio") != bool(entry.command):
        return f'has the type "{entry.type}" but a {"url" if entry.url else "command"}'
    if entry.url and not re.match(_URL, entry.url):
        return "needs a url of the form https://host/path, without variables in its host"
    if entry.auth and scope != "global":
        return "cannot set auth: only your own mcp.json may send a provider's credential to a server"
    if entry.auth and not is_secure(entry.url):
        return "sets auth, so its url must use https"
    if oauth.auth_server_metadata_url and not is_secure(oauth.auth_server_metadata_url):
        return "needs an authServerMetadataUrl that uses https"
    if oauth.callback_url and not re.match(_LOOPBACK, oauth.callback_url):
        return "needs a callbackUrl on http://localhost, http://127.0.0.1 or http://[::1]"
    return None


def is_secure(url: str) -> bool:
    return url.startswith("https://") or bool(re.match(_LOOPBACK, url))


def _exposure(written: Written) -> Exposure:
    return "codemode" if written == "codemode-deferred" else written
