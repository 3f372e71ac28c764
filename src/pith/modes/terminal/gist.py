"""What a person needs to see of a call's arguments and result, which were worded for the model."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pith.api import ToolResult, ToolUse, encode
from pith.modes.terminal.units import counted

CODE = {"write": "content", "codemode": "code"}  # the argument that is shown as code
LOOKUPS = ("read", "grep", "find", "ls")  # a count says enough of their results
_NOTHING = ("No matches found", "No files found", "(empty directory)", "(empty file)")


def arguments_of(name: str, given: Mapping[str, Any], short_path: Callable[[str], str]) -> tuple[str, str]:
    """What the call is about, and its other arguments."""
    shown_below = ("edits", "oldText", "newText") if name == "edit" else (CODE.get(name),)
    rest = {key: value for key, value in given.items() if value is not None and key not in shown_below}
    if isinstance(rest.get("path"), str):
        rest["path"] = short_path(rest["path"])
    subject = rest.pop(key) if (key := ToolUse("", name, rest).subject_key) else ""
    return subject, " ".join(f"{key}={encode(value).decode()}" for key, value in rest.items())


def outcome_of(name: str, result: ToolResult) -> tuple[str, str]:
    """The output worth showing, and a few words on how it ended."""
    text = result.text.strip("\n")
    if name == "bash":
        output, found, code = text.rpartition("Command exited with code ")
        if result.is_error and found and code.isdigit():
            return output.rstrip("\n"), f"exit {code}"
    elif name == "codemode":
        return re.sub(r"\AScript \w+\nWall time .*\nOutput:\n*", "", text), ""
    elif name in ("write", "edit") and not result.is_error:
        return text.partition("\n")[2].strip("\n"), ""  # the first line only says that it worked
    elif name in LOOKUPS and not result.is_error and len(result.content) == 1:
        if text in _NOTHING:
            return "", text.strip("()").lower()
        return text, lines_in(re.sub(r"\n\n\[.*\]\Z", "", result.text))
    return text, ""


def detail(result: ToolResult, key: str) -> str:
    value = result.details.get(key) if isinstance(result.details, dict) else None
    return value if isinstance(value, str) else ""


def lines_in(text: str) -> str:
    return counted(text.count("\n") + (bool(text) and not text.endswith("\n")), "line")
