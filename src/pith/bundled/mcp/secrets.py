"""Finds servers' credentials, so that they are masked. The model can read them with MCP off, too."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pith.api import Agent, Extension, PithError, encode
from pith.api.config import read_json
from pith.api.providers import expand_value, is_secret
from pith.api.workspace import Mask

ext = Extension()

_WORD = r"(?:key|token|secret|pass(?:word|wd)?|pwd|(?<![a-z])pat|auth|authorization|cookie|credentials?)"
_SCHEME = r"(?:(?:bearer|basic|token) +)?"
_WITHIN = rf"""(?i){_WORD}["']?[=:] *["']?{_SCHEME}([^\s"'&;]+)|bearer +([^\s"']+)|://[^/:@\s]*:([^@\s]+)@"""
_RANDOM = r"(?=[A-Za-z]*\d)[A-Za-z\d]{20}"
_INDIRECT = r"^!|\$\{|\$[A-Z_]{3}"


@ext.setup
def mask_credentials(agent: Agent) -> None:
    mask, secrets = agent.state(Mask), secrets_of(agent)
    others = mask.source
    mask.source = lambda: secrets.all().union(others())


def secrets_of(agent: Agent) -> "Secrets":
    return agent.root.state(Secrets, agent.root)


class Secrets:
    """None is ever forgotten: a token that was replaced in its file may still be valid."""

    def __init__(self, agent: Agent) -> None:
        config = agent.config
        paths = [os.path.join(config.agent_dir, name) for name in ("mcp.json", "mcp-auth.json")]
        if config.trusted:
            paths.append(os.path.join(config.project_dir, "mcp.json"))
        self._stamps: dict[str, object] = dict.fromkeys(paths)
        self._found: set[str] = set()
        self.note(agent.flags.get("mcp_servers"))

    def all(self) -> set[str]:
        for path, known in self._stamps.items():
            with suppress(OSError, PithError):
                status = os.stat(path)
                self._stamps[path] = stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
                if stamp != known:
                    self.note(read_json(path, dict[str, Any]))
        return self._found

    def note(self, data: object) -> None:
        """Take the credentials from any part of a configuration, as written or resolved."""
        for name, written in _named_strings("", data):
            values = [(name, expand_value(written, os.environ) or "")]
            if "$" in written:
                values += [(used, os.environ.get(used, "")) for used in re.findall(r"\$\{?(\w+)", written)]
                values += [] if re.search(_INDIRECT, written) else [(name, written)]
            for secret in (found for pair in values for found in _candidates(*pair) if is_secret(found)):
                self._found |= {secret, encode(secret)[1:-1].decode()}  # also as a JSON file has it


def _named_strings(name: str, data: object) -> Iterator[tuple[str, str]]:
    """A string is named by its key, or by the option before it. A header also by looking random."""
    match data:
        case str():
            yield name, data
        case dict():
            for key, value in data.items():
                is_token = name == "headers" and isinstance(value, str) and re.search(_RANDOM, value)
                yield from _named_strings("token" if is_token else key, value)
        case list():
            for before, item in zip(["", *data], data, strict=False):
                is_value = str(before).startswith("-") and not str(item).startswith("--")
                yield from _named_strings(str(before) if is_value else "", item)


def _candidates(name: str, value: str) -> Iterator[str]:
    """All of a value whose name says so, unless it is a file, and what a URL or an option holds."""
    if re.search(rf"(?i){_WORD}$", name) and not os.path.exists(os.path.expanduser(value)):
        yield re.sub(rf"(?i)^{_SCHEME}", "", value.strip())
    if re.search("[=: ]", value):
        yield from map("".join, re.findall(_WITHIN, value))
