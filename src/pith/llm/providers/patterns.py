"""What `--model` and `--models` accept: `[provider/]id[:thinking]`, a part of an id or name, or a glob."""

from functools import partial
from typing import TYPE_CHECKING

from pith.llm.model import Model
from pith.llm.providers.provider import Provider, Selection, version_of
from pith.types.errors import PithError
from pith.types.messages import THINKING_LEVELS, ThinkingLevel

if TYPE_CHECKING:
    from pith.llm.providers.registry import Providers


def resolve(registry: "Providers", pattern: str, provider_id: str | None) -> Selection:
    pattern = pattern.strip()
    name, level = _split_level(pattern)
    if provider_id:
        provider = registry.provider(provider_id)
        pattern, name = (
            text.removeprefix(f"{provider.id}/") if not provider.has(text) else text
            for text in (pattern, name)
        )
        return _within(registry, provider, pattern, name, level)
    prefix, slash, rest = name.partition("/")
    named = registry.find(prefix) if slash else None
    if named and registry.has_credentials(named.id):
        return _within(registry, named, pattern.partition("/")[2], rest, level)
    # `openai/gpt-5` is also an id of OpenRouter's, which is meant when only OpenRouter has a key.
    for text, suffix in ((pattern, None), (name, level)):
        if found := _exact(registry.usable(), text):
            return _single(found, pattern), suffix
    if slash and (named or registry.unsupported(prefix)):
        return _within(registry, registry.provider(prefix), pattern.partition("/")[2], rest, level)
    for providers in (registry.usable(), registry.all()):
        if found := _exact(providers, name) or _partial(providers, name):
            return _single(found, pattern), level
    raise PithError(f'No model matches "{pattern}". `pith --list-models` shows what is available.')


def scope(registry: "Providers", patterns: list[str]) -> list[Selection]:
    chosen: dict[str, Selection] = {}
    for pattern in filter(None, map(str.strip, patterns)):
        name, level = _split_level(pattern)
        if any(mark in name for mark in "*?["):
            from fnmatch import fnmatchcase

            found = [
                model
                for model in registry.available()
                if any(fnmatchcase(text.lower(), name.lower()) for text in (model.key, model.id))
            ]
        else:
            found = _listed(registry, name)
            if len(found) > 1:
                registry.warn(
                    f'"{pattern}" is offered by {", ".join(m.provider for m in found)}; using each.'
                )
        if not found:
            registry.warn(f'No available model matches "{pattern}".')
        for model in found:
            chosen.setdefault(model.key, (model, level))
    return list(chosen.values())


def _listed(registry: "Providers", name: str) -> list[Model]:
    prefix, _, rest = name.partition("/")
    named = registry.find(prefix) if rest else None
    if named and registry.has_credentials(named.id):
        return [_within(registry, named, rest, rest, None)[0]]
    return _exact(registry.usable(), name) or _partial(registry.usable(), name)


def _within(
    registry: "Providers", provider: Provider, whole: str, name: str, level: ThinkingLevel | None
) -> Selection:
    if provider.has(whole):  # An id may itself end in what looks like a level.
        return provider.model(whole), None
    if not name:
        raise PithError(
            f'Name a model after "{provider.id}/". `pith --list-models {provider.id}` shows them.'
        )
    found = _exact([provider], name) or _partial([provider], name)
    return found[0] if found else registry.get(provider.id, name), level


def _split_level(pattern: str) -> tuple[str, ThinkingLevel | None]:
    name, colon, suffix = pattern.rpartition(":")
    return next(((name, level) for level in THINKING_LEVELS if colon and level == suffix), (pattern, None))


def _exact(providers: list[Provider], name: str) -> list[Model]:
    wanted = name.lower()
    return [p.model(model_id) for p in providers for model_id in p.ids() if model_id.lower() == wanted]


def _partial(providers: list[Provider], name: str) -> list[Model]:
    """The best model whose id or name contains the text, from the most preferred provider that has one."""
    wanted = name.lower()
    for provider in providers if wanted else ():
        found = [
            id for id, label in provider.names().items() if wanted in id.lower() or wanted in label.lower()
        ]
        if found:
            return [provider.model(max(found, key=partial(_rank, provider.vendor.default_model)))]
    return []


def _rank(usual: str, model_id: str) -> tuple[object, ...]:
    """The provider's default, else the highest version; an alias before its dated twin or variants."""
    same_reach = model_id.startswith("global.") == usual.startswith("global.")  # Bedrock's inference profiles
    return model_id == usual, version_of(model_id), same_reach, -len(model_id)


def _single(found: list[Model], pattern: str) -> Model:
    if len({model.provider for model in found}) > 1:
        options = ", ".join(model.key for model in found[:6])
        raise PithError(f'Several providers offer "{pattern}": {options}. Name one, or use --provider.')
    return found[0]
