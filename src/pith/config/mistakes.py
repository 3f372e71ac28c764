"""Wording for what is wrong in a settings file."""

import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import msgspec
from msgspec import inspect

from pith.types.errors import PithError
from pith.types.json import encode

_PLAIN = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "a string",
    inspect.ListType: "a list",
    inspect.VarTupleType: "a list",
    inspect.DictType: "an object",
    inspect.StructType: "an object",
}


def unknown_key(path: str, key: str, suggestion: str | None) -> str:
    return f'{path}: unknown key "{key}"' + (f'; did you mean "{suggestion}"?' if suggestion else "")


def wrong_value(
    error: msgspec.ValidationError, type: Any, path: str, document: Any, prefix: str = ""
) -> PithError:
    """Name the key, what it takes and what it holds. msgspec leaves out map keys and allowed values."""
    problem, _, location = str(error).partition(" - at `$")
    document = value = deepcopy(document)
    key, expected = prefix, inspect.type_info(type)

    def fails_alike() -> bool:
        try:
            msgspec.convert(document, type)
        except msgspec.ValidationError as again:
            return str(again) == str(error)
        return False

    try:
        for step in re.findall(r"\[[^\]]*\]|[^.\[`]+", location):
            expected = _inner_type(expected, step)
            if step == "[...]":
                step = _culprit(value, fails_alike)
            elif isinstance(value, list):
                key, value = key + step, value[int(step[1:-1])]
                continue
            key, value = f"{key}.{step}" if key else step, value[step]
    except (LookupError, TypeError):
        return PithError(f"{path}: {prefix}{': ' if prefix else ''}{error}")
    key = key or "the file"
    # A string is echoed only if it missed a list of choices: any other may be a secret.
    if problem.startswith("Invalid enum"):
        return PithError(f"{path}: {key} must be {describe(expected)}, not {encode(value).decode()[:40]}")
    if wrong := re.match(r"Expected `[^`]*`, got `(\w+)`", problem):
        held = {"str": "a string", "array": "a list", "object": "an object"}.get(wrong[1])
        return PithError(f"{path}: {key} must be {describe(expected)}, not {held or encode(value).decode()}")
    return PithError(f"{path}: {key}: {problem}")


def _inner_type(info: inspect.Type, step: str) -> inspect.Type:
    for option in type_options(info):
        if isinstance(option, inspect.DictType) and step == "[...]":
            return option.value_type
        if isinstance(option, inspect.CollectionType) and step[1:-1].isdigit():
            return option.item_type
        for field in option.fields if isinstance(option, inspect.StructType) else ():
            if field.encode_name == step:
                return field.type
    raise LookupError(step)


def _culprit(mapping: dict[str, Any], fails: Callable[[], bool]) -> str:
    """Cut a map down to the one entry that causes the failure."""
    for name, item in list(mapping.items()):
        mapping.clear()
        mapping[name] = item
        if fails():
            return name
    raise LookupError


def type_options(info: inspect.Type) -> list[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        return type_options(info.type)
    if isinstance(info, inspect.UnionType):
        return [option for member in info.types for option in type_options(member)]
    return [info]


def describe(info: inspect.Type) -> str:
    words: list[str] = []
    for option in type_options(info):
        if isinstance(option, inspect.LiteralType):
            words += [encode(value).decode() for value in option.values]
        elif not isinstance(option, inspect.NoneType):
            words.append(_PLAIN.get(type(option), "another type"))
    return " or ".join(dict.fromkeys(words))
