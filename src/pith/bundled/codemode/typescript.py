"""Tools as compact TypeScript, which models read more cheaply than JSON Schema."""

import re
from typing import Any

from pith.api import Tool, encode
from pith.api.search import first_sentence

_MAX_PARTS = 2000  # references can make a small schema expand without end


def identifier(name: str) -> str:
    return re.sub(r"[^\w$]", "_", name)


def signature(tool: Tool, *, whole: bool = False) -> str:
    """A tool's description and call. Unless `whole`, notes are clipped and deep results left out."""
    arguments = _Writer(tool.parameters, whole).write(tool.parameters, 8)
    result = _Writer(tool.output_schema, whole).write(tool.output_schema, 8 if whole else 2)
    if tool.name.startswith("mcp__"):
        result = f"McpResult<{result}>" if tool.output_schema else "McpResult"
    elif not tool.output_schema:
        result = "string"
    description = tool.description.strip() if whole else first_sentence(tool.description, 200)
    comment = "".join(f"// {line}\n" for line in description.splitlines() if line.strip())
    return f"{comment}tools.{identifier(tool.name)}({arguments}): Promise<{result}>"


class _Writer:
    def __init__(self, root: Any, whole: bool) -> None:
        self._root = root
        self._whole = whole
        self._inside: list[str] = []
        self._parts = 0

    def write(self, schema: Any, depth: int) -> str:
        self._parts += 1
        if not isinstance(schema, dict) or self._parts > _MAX_PARTS:
            return "unknown"
        match schema:
            case {"$ref": str(pointer)}:
                return self._referenced(pointer, depth)
            case {"const": value}:
                return _literal(value)
            case {"enum": [_, *_] as values}:
                return " | ".join(map(_literal, values))
            case {"type": [_, *_] as kinds}:
                return self._joined(" | ", [{**schema, "type": kind} for kind in kinds], depth)
            case {"properties": dict(properties)} if properties and schema.get("type", "object") == "object":
                return self._object(properties, schema.get("required"), depth) if depth else "object"
            case {"anyOf": list(options)} | {"oneOf": list(options)}:
                return self._joined(" | ", options, depth)
            case {"allOf": list(parts)}:
                return self._joined(" & ", parts, depth)
            case {"type": "array", "prefixItems": list(items)} | {"type": "array", "items": list(items)}:
                return f"[{', '.join(self.write(item, depth) for item in items)}]"
            case {"type": "array"}:
                item = self.write(schema.get("items"), depth)
                return f"({item})[]" if " | " in item or " & " in item else f"{item}[]"
            case {"type": "object", "additionalProperties": dict(values)}:
                return f"Record<string, {self.write(values, depth)}>"
            case {"type": "object"}:
                return "{}" if schema is self._root else "object"
            case {"type": "string" | "number" | "boolean" | "null" as primitive}:
                return str(primitive)
            case {"type": "integer"}:
                return "number"
        return "unknown"

    def _joined(self, operator: str, schemas: list[Any], depth: int) -> str:
        return operator.join(dict.fromkeys(self.write(schema, depth) for schema in schemas)) or "unknown"

    def _referenced(self, pointer: str, depth: int) -> str:
        if pointer in self._inside or len(self._inside) > 16:
            return "object"
        target = self._root
        for step in pointer.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        self._inside.append(pointer)
        written = self.write(target, depth)
        self._inside.pop()
        return written

    def _object(self, properties: dict[str, Any], required: Any, depth: int) -> str:
        members = []
        for name, schema in properties.items():
            key = name if name.isidentifier() else _literal(name)
            optional = "" if isinstance(required, list) and name in required else "?"
            members.append(f"{key}{optional}: {self.write(schema, depth - 1)}{self._note(schema)}")
        return "{" + "; ".join(members) + "}"

    def _note(self, schema: Any) -> str:
        if not isinstance(schema, dict):
            return ""
        text = " ".join(str(schema.get("description", "")).split())
        if len(text) > 120 and not self._whole:
            text = text[:120] + "…"
        if schema.get("default") is not None:
            text = f"{text} (default {_literal(schema['default'])})".strip()
        return f" /* {text.replace('*/', '* /')} */" if text else ""


def _literal(value: Any) -> str:
    return encode(value).decode()
