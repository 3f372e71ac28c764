"""The shape of models.json."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from pith.llm.model import Compat, Model
from pith.llm.providers.vendors import Fields
from pith.types.errors import PithError, did_you_mean
from pith.types.json import Record

T = TypeVar("T")

# Valid in Pi's file, and without effect here.
_IGNORED = """
    oauth imageModelOverrides classifierModelOverrides output allowedFallbackModels imageInput
    sendImageOptInHeader supportsMessageThreads supportsMidConvoToolAdditions supportsOpenAIGrammarTools
    supportsStrictTools supportsToolSearch
"""


class ProviderConfig(Record, frozen=True):
    name: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    api: str | None = None
    headers: dict[str, str] = {}
    compat: Fields = {}
    auth_header: bool = False
    models: list[Fields] = []
    model_overrides: dict[str, Fields] = {}

    @property
    def chat_models(self) -> dict[str, Fields]:
        return {entry["id"]: entry for entry in self.models if entry.get("type", "chat") == "chat"}


class ModelsFile(Record, frozen=True):
    providers: dict[str, Fields] = {}


def whole_numbers(value: Any) -> Any:
    """To Pi, as to JSON, `32000.0` and `1e6` are integers."""
    if isinstance(value, dict):
        return {key: whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parse_provider(fields: Fields, where: str) -> ProviderConfig:
    """Check every type now, so that a mistake names its place rather than fail a later request."""
    config = convert(fields, ProviderConfig, where)
    convert(config.compat, Compat, f"{where}.compat")
    for place, entry in _model_entries(config, where):
        model = convert({"api": "", "provider": "", "baseUrl": "", **entry}, Model, place)
        convert(entry.get("headers", {}), dict[str, str], f"{place}.headers")
        if entry.get("type", "chat") != "chat":
            raise PithError(f'{place}.type: expected "chat", "image" or "classifier"')
        if not model.id or min(model.context_window, model.max_tokens) < 1:
            raise PithError(
                f"{place}: id must not be empty, and contextWindow and maxTokens must be positive"
            )
    return config


def misspellings(fields: Fields, config: ProviderConfig, where: str) -> Iterator[str]:
    yield from _unknown(fields, ProviderConfig.__struct_encode_fields__, where)
    yield from _unknown(config.compat, Compat.__struct_encode_fields__, f"{where}.compat")
    for place, entry in _model_entries(config, where):
        yield from _unknown(entry, (*Model.__struct_encode_fields__, "type", "headers"), place)
        yield from _unknown(entry.get("compat", {}), Compat.__struct_encode_fields__, f"{place}.compat")


def _model_entries(config: ProviderConfig, where: str) -> Iterator[tuple[str, Fields]]:
    for index, entry in enumerate(config.models):
        if entry.get("type") not in ("image", "classifier"):
            yield f"{where}.models[{index}]", entry
    for model_id, entry in config.model_overrides.items():
        yield f"{where}.modelOverrides.{model_id}", {**entry, "id": model_id}


def _unknown(keys: Iterable[str], known: tuple[str, ...], where: str) -> Iterator[str]:
    for key in keys:
        if key not in known and key not in _IGNORED.split():
            yield f'{where}: unknown key "{key}".{did_you_mean(key, known)}'


def convert(value: object, kind: type[T], where: str) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        raise PithError(f"{where}{path.rstrip('`')}: {problem}") from None
