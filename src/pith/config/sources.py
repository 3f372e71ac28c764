"""Where a package comes from, and where it is kept."""

import os
import re
from typing import Literal

import msgspec

from pith.config.files import absolute
from pith.types.errors import PithError

_NPM = r"((?:@[\w~][\w.~-]*/)?[\w~][\w.~-]*)(?:@(.+))?"
_PYPI = r"([A-Za-z0-9][\w.-]*)(\[[\w, .-]*\])?\s*(.*)"
_GIT = (
    r"(?P<scheme>[a-z]+://)?(?:[^/@]+@)?(?P<host>\w[\w.-]*)(?::\d+(?=/))?"
    r"(?P<colon>[:/])(?P<path>[^@#]+)(?:[@#](?P<ref>[^-].*))?"
)
_URL_SCHEMES = ("https://", "http://", "ssh://", "git://")


class Source(msgspec.Struct, frozen=True):
    """`kind` and `name` identify a package; `spec` is what its client fetches."""

    kind: Literal["npm", "git", "pypi", "local"]
    name: str
    spec: str
    pin: str | None = None

    @property
    def identity(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def exact(self) -> str | None:
        """The one version that the pin allows, if it names one."""
        pattern = {"npm": r"v?(\d+\.\d+\.\d+\S*)", "pypi": r"==\s*([\w.+!]+)"}.get(self.kind)
        match = re.fullmatch(pattern, self.pin) if pattern and self.pin else None
        return match[1] if match else None

    def folder(self, base: str) -> str:
        """Its place under an agent folder or a project's `.pi`. Those for npm and git are Pi's."""
        places = {"npm": "npm/node_modules", "git": "git", "pypi": "pith/pypi", "local": ""}
        return os.path.join(base, places[self.kind], self.name)


def is_remote(text: str) -> bool:
    return text.startswith(("npm:", "git:", "pypi:", *_URL_SCHEMES))


def parse_source(text: str, base: str) -> Source:
    text = text.strip()
    if not is_remote(text):
        path = absolute(text, base)
        return Source("local", path, path)
    kind, _, spec = text.partition(":")
    spec = spec.strip()
    if kind == "npm":
        if match := re.fullmatch(_NPM, spec):
            return Source("npm", match[1], spec, match[2])
        raise PithError(f"{text}: expected npm:name or npm:name@version")
    if kind == "pypi":
        if (match := re.fullmatch(_PYPI, spec)) and match[3][:1] in "@=<>~!":
            pin = re.sub(r"^@(?=\d)", "==", match[3])
            name = re.sub(r"[-_.]+", "-", match[1]).lower()
            return Source("pypi", name, match[1] + (match[2] or "") + pin, pin or None)
        raise PithError(f"{text}: expected pypi:name or pypi:name==version")
    return _git(text if text.startswith(_URL_SCHEMES) else spec, text)


def _git(address: str, text: str) -> Source:
    match = re.fullmatch(_GIT, address)
    path = match["path"].strip("/").removesuffix(".git") if match else ""
    if not match or address.startswith("-") or {"", ".", ".."} & set(path.split("/")):
        raise PithError(f"{text}: expected git:host/owner/repository, optionally with @ref")
    url = address[: match.end("path")]
    if not match["scheme"] and match["colon"] == "/":
        url = "https://" + url
    return Source("git", f"{match['host'].lower()}/{path}", url, match["ref"])
