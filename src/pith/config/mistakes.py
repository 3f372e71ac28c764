"""Wording for what is wrong in a settings file."""

import re
from collections.abc import Iterable, Iterator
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


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known name that `word` most likely misspells."""
    from difflib import get_close_matches

    names = {name.lower(): name for name in known}
    found = get_close_matches(re.sub("[-_ ]", "", word.lower()), names, 1, 0.8)
    return names[found[0]] if found else None


def unknown_key(path: str, key: str, suggestion: str | None) -> str:
    return f'{path}: unknown key "{key}"' + (f'; did you mean "{suggestion}"?' if suggestion else "")


def wrong_value(
    error: msgspec.ValidationError, type: Any, path: str, document: Any, prefix: str = ""
) -> PithError:
    """Name the key, what it takes and what it holds. msgspec leaves out map keys and allowed values."""
    problem, _, location = str(error).rpartition(" - at `$")
    steps = re.findall(r"\[[^\]]*\]|[^.\[`]+", location) if problem else []
    problem = problem or str(error)
    for key, expected, value in _follow(steps, inspect.type_info(type), document, prefix):
        # Only short scalars that missed a list of choices are echoed: other values may be secrets.
        if problem.startswith("Invalid enum"):
            return PithError(f"{path}: {key} must be {describe(expected)}, not {encode(value).decode()[:40]}")
        if wrong := re.match(r"Expected `[^`]*`, got `(\w+)`", problem):
            found = {"str": "a string", "array": "a list", "object": "an object", "null": "null"}
            held = found.get(wrong[1]) or encode(value).decode()
            return PithError(f"{path}: {key or 'the file'} must be {describe(expected)}, not {held}")
        return PithError(f"{path}: {key or 'the file'}: {problem}")
    return PithError(f"{path}: {prefix}{': ' if prefix else ''}{error}")


def _follow(steps: list[str], info: inspect.Type, value: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    """Walk msgspec's path through both the type and the document."""
    if not steps:
        yield key, info, value
        return
    step, *rest = steps
    dotted = f"{key}." if key else ""
    for option in type_options(info):
        if isinstance(option, inspect.StructType) and isinstance(value, dict) and step in value:
            for field in option.fields:
                if field.encode_name == step:
                    yield from _follow(rest, field.type, value[step], dotted + step)
        elif isinstance(option, inspect.CollectionType) and isinstance(value, list) and step[1:-1].isdigit():
            yield from _follow(rest, option.item_type, value[int(step[1:-1])], key + step)
        elif isinstance(option, inspect.DictType) and isinstance(value, dict):
            for name, item in value.items():
                for found in _follow(rest, option.value_type, item, dotted + name):
                    if not _fits(found[2], found[1]):
                        yield found


def type_options(info: inspect.Type) -> list[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        return type_options(info.type)
    if isinstance(info, inspect.UnionType):
        return [option for member in info.types for option in type_options(member)]
    return [info]


def _fits(value: Any, info: inspect.Type) -> bool:
    plain: dict[type, Any] = {
        inspect.BoolType: bool,
        inspect.IntType: int,
        inspect.FloatType: float,
        inspect.StrType: str,
        inspect.NoneType: None,
        inspect.DictType: dict,
        inspect.ListType: list,
        inspect.VarTupleType: list,
    }
    for option in type_options(info):
        if isinstance(option, inspect.LiteralType):
            if value in option.values:
                return True
            continue
        try:
            msgspec.convert(value, getattr(option, "cls", None) or plain.get(type(option), Any))
        except msgspec.ValidationError:
            continue
        return True
    return False


def describe(info: inspect.Type) -> str:
    words: list[str] = []
    for option in type_options(info):
        if isinstance(option, inspect.LiteralType):
            words += [encode(value).decode() for value in option.values]
        elif not isinstance(option, inspect.NoneType):
            words.append(_PLAIN.get(type(option), "another type"))
    return " or ".join(dict.fromkeys(words))
