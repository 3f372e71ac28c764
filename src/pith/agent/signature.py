"""A function's parameters, as the source of tool schemas and slash-command syntax."""

import inspect
import types
from collections.abc import Callable
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from pith.types.errors import PithError

_SUPPLIED = ("agent", "call")  # passed by pith, by name, to a function that asks for them
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Parameter(msgspec.Struct, frozen=True):
    name: str
    type: Any
    default: Any  # msgspec.NODEFAULT when required
    keyword_only: bool

    @property
    def required(self) -> bool:
        return self.default is msgspec.NODEFAULT

    @property
    def notes(self) -> tuple[Any, ...]:
        """What `Annotated` adds to the type."""
        return get_args(self.type)[1:] if get_origin(self.type) is Annotated else ()

    @property
    def bare_type(self) -> Any:
        return _without_none(get_args(self.type)[0] if self.notes else self.type)


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        found = inspect.signature(function).parameters
        self.supplied = [name for name in _SUPPLIED if name in found]
        self.parameters = [
            Parameter(
                name,
                _annotation(function, parameter),
                msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default,
                parameter.kind is parameter.KEYWORD_ONLY,
            )
            for name, parameter in found.items()
            if name not in _SUPPLIED
        ]

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Typed values for the given arguments. Raises ValueError, naming the one that is wrong."""
        values = {}
        for parameter in self.parameters:
            value = arguments.get(parameter.name)
            if value is None and not parameter.required:
                continue
            if parameter.name not in arguments:
                raise ValueError(f"`{parameter.name}` is missing")
            try:
                values[parameter.name] = msgspec.convert(value, parameter.type, strict=False)
            except msgspec.ValidationError as error:
                raise ValueError(f"`{parameter.name}`: {error}") from None
        return values

    def schema(self) -> dict[str, Any]:
        definitions: dict[str, Any] = {}
        fields = [(parameter.name, parameter.type, parameter.required) for parameter in self.parameters]
        schema = _object(fields, definitions, ())
        return {**schema, "$defs": definitions} if definitions else schema


def _annotation(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return Any
    if isinstance(parameter.annotation, str):
        return eval(parameter.annotation, inspect.unwrap(function).__globals__)
    return parameter.annotation


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, types.UnionType):
        others = [member for member in get_args(annotation) if member is not type(None)]
        if len(others) == 1:
            return others[0]
    return annotation


def _object(
    fields: list[tuple[str, Any, bool]], definitions: dict[str, Any], inside: tuple[type, ...]
) -> dict[str, Any]:
    properties = {name: _schema(annotation, definitions, inside) for name, annotation, _ in fields}
    required = [name for name, _, needed in fields if needed]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _schema(annotation: Any, definitions: dict[str, Any], inside: tuple[type, ...]) -> dict[str, Any]:
    """Common types are written inline and without titles, since every byte is sent with every request."""
    annotation = _without_none(annotation)
    origin, members = get_origin(annotation), get_args(annotation)
    if annotation in _SCALARS:
        return {"type": _SCALARS[annotation]}
    if origin is Annotated and isinstance(members[1], str):
        return _schema(members[0], definitions, inside) | {"description": members[1]}
    if origin is list:
        return {"type": "array", "items": _schema(members[0], definitions, inside)}
    if origin is Literal and all(isinstance(member, str) for member in members):
        return {"type": "string", "enum": list(members)}
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct) and annotation not in inside:
        hints = get_type_hints(annotation, include_extras=True)
        fields = [(f.encode_name, hints[f.name], f.required) for f in msgspec.structs.fields(annotation)]
        return _object(fields, definitions, (*inside, annotation))
    try:
        schema = msgspec.json.schema(annotation)
    except TypeError:
        raise PithError(
            f"A model cannot send a {annotation!r}: use str, numbers, lists or a Struct"
        ) from None
    definitions.update(schema.pop("$defs", {}))
    return schema
