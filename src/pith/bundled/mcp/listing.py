"""What a server offers, cached on disk so that it need not be started to find out."""

import binascii
import os
from contextlib import suppress
from typing import Any

import msgspec

from pith.api import Record, encode, replace
from pith.bundled.mcp.config import Definition

_VERSION = 1


class Hints(Record, frozen=True):
    read_only_hint: bool = False


class ListedTool(Record, frozen=True):
    name: str
    input_schema: dict[str, Any]
    description: str = ""
    output_schema: dict[str, Any] | None = None
    annotations: Hints = Hints()


class PromptArgument(Record, frozen=True):
    name: str
    required: bool = False


class ListedPrompt(Record, frozen=True):
    name: str
    description: str = ""
    arguments: list[PromptArgument] = []


class Listing(Record, frozen=True):
    tools: list[ListedTool] = []
    prompts: list[ListedPrompt] = []
    resources: bool = False
    instructions: str = ""


class ListingCache:
    """One file for each configuration of a server. A file that cannot be read or written is done without."""

    def __init__(self, data_dir: str, definition: Definition) -> None:
        launch = replace(
            definition.entry, description="", enabled=True, exposure="codemode", tool_exposure={}
        )
        key = binascii.crc32(encode([_VERSION, definition.source, launch]))
        self._path = os.path.join(data_dir, "mcp", f"{definition.name[:100]}-{key:08x}.json")

    def load(self) -> Listing | None:
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            return msgspec.json.decode(file.read(), type=Listing)
        return None

    def save(self, listing: Listing) -> None:
        draft = f"{self._path}.{os.getpid()}"
        with suppress(OSError):
            os.makedirs(os.path.dirname(os.path.dirname(draft)), 0o700, exist_ok=True)
            os.makedirs(os.path.dirname(draft), 0o700, exist_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(encode(listing))
            os.replace(draft, self._path)
