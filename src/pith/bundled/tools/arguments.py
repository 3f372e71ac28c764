"""Mending the arguments that models get wrong in a way that leaves no doubt."""

from typing import Any

from pith.api import ANY, decode

# What other agents call them.
_ALIASES = {
    "path": ("file_path", "filePath"),
    "oldText": ("old_text", "old_string", "oldString", "old_str"),
    "newText": ("new_text", "new_string", "newString", "new_str"),
}


def mend(arguments: dict[str, Any]) -> dict[str, Any]:
    mended = _renamed(arguments)
    edits = mended.get("edits")
    if isinstance(edits, str):
        edits = _parsed(edits)
    if isinstance(edits, dict):
        edits = [edits]
    if isinstance(edits, list):
        edits = [_parsed(edit) if isinstance(edit, str) else edit for edit in edits]
        edits = [_renamed(edit) if isinstance(edit, dict) else edit for edit in edits]
    if single := {name: mended.pop(name) for name in ("oldText", "newText") if mended.get(name) is not None}:
        if not edits:
            edits = [single]
        elif isinstance(edits, list) and single not in edits and any(single.values()):
            edits.append(single)
    return mended if edits is None else mended | {"edits": edits}


def _renamed(arguments: dict[str, Any]) -> dict[str, Any]:
    renamed = dict(arguments)
    for name, aliases in _ALIASES.items():
        given = [alias for alias in aliases if alias in renamed]
        if name not in renamed and len(given) == 1:
            renamed[name] = renamed.pop(given[0])
    return renamed


def _parsed(text: str) -> Any:
    try:
        return decode(text.encode(errors="replace"), ANY)
    except ValueError:
        import json

        try:
            return json.loads(text, strict=False)  # raw line breaks inside its strings
        except ValueError as error:
            raise ValueError(f"`edits` must be an array, and is a string that is not JSON: {error}") from None
