"""Write schemas/settings.schema.json from the structs that read the "pith" key of settings.json."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from pith.bundled import SECTIONS
from pith.config import OWN_SECTIONS

TARGET = Path(__file__).resolve().parent.parent / "schemas" / "settings.schema.json"


def section_schema(name: str, type: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its schema, and the structs that this refers to. Several sections call theirs `Settings`."""
    (schema,), structs = msgspec.json.schema_components([type], ref_template=f"#/$defs/{name}.{{name}}")
    closed = {"additionalProperties": False}  # pith warns of an unknown key, and so should an editor.
    return schema, {f"{name}.{title}": struct | closed for title, struct in structs.items()}


def build() -> str:
    properties, definitions = {}, {}
    for name, load in sorted({**OWN_SECTIONS, **SECTIONS}.items()):
        properties[name], structs = section_schema(name, load())
        definitions.update(structs)
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "pith's keys in settings.json",
        "type": "object",
        "properties": {"pith": {"type": "object", "properties": properties}},
        "$defs": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else TARGET).write_text(build())
