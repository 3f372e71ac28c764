"""What a server offers, cached on disk so that it need not be started to find out."""

import binascii
import os
from contextlib import suppress
from typing import Any

import msgspec

from pith.api import Record, encode, replace
from pith.bundled.mcp.config import Definition, Json

_VERSION = 1


class Hints(Record, frozen=True):
    read_only_hint: bool = False


class ListedTool(Record, frozen=True):
    name: str
    input_schema: Json
    description: str = ""
    output_schema: Json | None = None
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


def mended(tool: Json) -> Json:
    """The parts of a tool that pith uses, in their proper shapes."""

    def part(whole: Json, key: str, kind: type) -> Any:
        return whole[key] if isinstance(whole.get(key), kind) else kind()

    schema, output = part(tool, "inputSchema", dict), part(tool, "outputSchema", dict)
    properties, required = part(schema, "properties", dict), part(schema, "required", list)
    # Generated schemas list parameters that have a default as required, though the server fills them in.
    required = [name for name in required if "default" not in part(properties, name, dict)]
    schema = {key: value for key, value in schema.items() if value is not None and key != "required"}
    schema |= {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return {
        "name": tool.get("name"),
        "description": part(tool, "description", str),
        "inputSchema": schema,
        "annotations": {"readOnlyHint": part(tool, "annotations", dict).get("readOnlyHint") is True},
    } | ({"outputSchema": output} if output.get("type") == "object" else {})


class ListingCache:
    """One file for each configuration of a server. A file that cannot be read or written is done without."""

    def __init__(self, data_dir: str, definition: Definition) -> None:
        launch = replace(
            definition.entry, description="", enabled=True, exposure="codemode", tool_exposure={}
        )
        key = binascii.crc32(encode([_VERSION, definition.source, launch]))
        self._path = os.path.join(data_dir, "mcp", f"{definition.name[:100]}-{key:08x}.json")

    def load(self) -> Listing | None:
        with suppress(OSError, ValueError), open(self._path, "rb", buffering=0) as file:
            return msgspec.json.decode(file.read(), type=Listing)
        return None

    def save(self, listing: Listing) -> None:
        from pith.api.workspace import make_private_folder, replacing

        with suppress(OSError):
            make_private_folder(os.path.dirname(self._path))
            with replacing(self._path) as file:
                file.write(encode(listing))
