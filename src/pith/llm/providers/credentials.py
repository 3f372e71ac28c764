"""Pi's auth.json: one credential a provider, shared with Pi and with other pith processes."""

import os
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

import msgspec

from pith.llm.providers.models_file import convert
from pith.llm.providers.vendors import vendors
from pith.types.errors import PithError
from pith.types.json import Record

ReadJson = Callable[[str, Any], Any]


class JsonWriter(Protocol):
    """How a file that is shared with Pi gets changed. The module `pith.config` is one."""

    def FileLock(self, path: str, *, private: bool) -> AbstractAsyncContextManager[None]: ...
    def edit_json(self, path: str, keys: list[str], value: Any, *, private: bool) -> None: ...


class Credential(Record, frozen=True):
    """`api_key` has a key and perhaps variables; `oauth` has tokens. Other types are Pi's extensions'."""

    type: str = ""
    key: str | None = None
    env: dict[str, str] = {}
    access: str | None = None
    refresh: str | None = None
    expires: int | float | None = None  # milliseconds since the epoch
    client_id: str | None = None
    scopes: list[str] | None = None

    def expires_within(self, seconds: float) -> bool:
        return self.expires is not None and self.expires / 1000 < time.time() + seconds

    def __repr__(self) -> str:
        return f"Credential(type={self.type!r}, ...)"


def read_plain_json(path: str, kind: Any) -> Any:
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(), type=kind)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise PithError(f"{path}: {error}") from None


class CredentialStore:
    """Read-only unless it has a writer."""

    def __init__(self, agent_dir: str | None, read_json: ReadJson, writer: JsonWriter | None) -> None:
        self.path = os.path.join(agent_dir, "auth.json") if agent_dir else None
        self._read_json = read_json
        self._writer = writer
        self.entries: dict[str, Any] = {}
        self._stamp: object = ()

    def reload(self, *, force: bool = False) -> None:
        """Cheap when the file is unchanged, so that a login elsewhere reaches the next request."""
        if self.path is None:
            return
        try:
            status = os.stat(self.path)
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            stamp = None
        if force or stamp != self._stamp:
            self.entries = self._read_json(self.path, dict[str, Any]) or {}
            self._stamp = stamp

    def holds_foreign_login(self, provider: str) -> bool:
        """Whether Pi stored tokens that were issued to another product. We neither use nor change them."""
        entry = self.entries.get(provider)
        vendor = vendors().get(provider)
        return isinstance(entry, dict) and entry.get("type") == "oauth" and not (vendor and vendor.login)

    def slot(self, provider: str) -> str:
        """The entry that holds our credential: beside Pi's, where Pi's must stay."""
        beside = f"{provider}@pith"
        return beside if beside in self.entries or self.holds_foreign_login(provider) else provider

    def get(self, provider: str) -> Credential | None:
        slot = self.slot(provider)
        entry = self.entries.get(slot)
        return None if entry is None else convert(entry, Credential, f"{self.path}: {slot}")

    async def change(
        self, provider: str, change: Callable[[Credential | None], Awaitable[Credential | None]]
    ) -> Credential | None:
        """Replace a credential, or remove it with None. `change` gets the latest, and runs under the lock."""
        if self.path is None or self._writer is None:
            raise PithError("Credentials cannot be stored: Providers needs an agent folder and a writer.")
        async with self._writer.FileLock(self.path, private=True):
            self.reload(force=True)
            slot, before = self.slot(provider), self.get(provider)
            after = await change(before)
            if after != before:
                fields = msgspec.to_builtins(after)
                if after and before and after.client_id and after.client_id == before.client_id:
                    fields = self.entries[slot] | fields  # A refresh keeps fields that we do not know.
                self._writer.edit_json(self.path, [slot], fields, private=True)
                self.reload(force=True)
            return after

    async def put(self, provider: str, credential: Credential | None) -> None:
        async def replace(_: Credential | None) -> Credential | None:
            return credential

        await self.change(provider, replace)
