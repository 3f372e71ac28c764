"""`Providers`: every provider that is built in, configured or registered, behind one object."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from pith.llm.model import Auth, Model
from pith.llm.providers.access import Access
from pith.llm.providers.credentials import CredentialStore, JsonWriter, ReadJson, read_plain_json
from pith.llm.providers.models_file import (
    ModelsFile,
    ProviderConfig,
    convert,
    misspellings,
    parse_provider,
    whole_numbers,
)
from pith.llm.providers.provider import Provider, Selection
from pith.llm.providers.vendors import Fields, load_catalogue, table, vendors
from pith.types.errors import PithError, did_you_mean
from pith.types.json import merge

NO_MODEL = """\
No model is set up. Set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY,
or sign in with `pith auth login openai` (ChatGPT) or `pith auth login openrouter`,
or start Ollama, llama.cpp, LM Studio or vLLM on this machine."""

_RENAMED = {"azure-openai-responses": "azure"}


class Providers:
    """Without `agent_dir` it knows the built-in providers and the environment alone.

    To store and refresh credentials it needs a `writer`: pass the module `pith.config`.
    """

    def __init__(
        self,
        agent_dir: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        read_json: ReadJson | None = None,
        writer: JsonWriter | None = None,
        offline: bool = False,
        proxy: str | None = None,
    ) -> None:
        self.agent_dir = agent_dir
        self.env = os.environ if env is None else env
        self.offline = offline
        self.warnings: list[str] = []
        self.on_wait: Callable[[str], None] = lambda what: None  # told before a long wait
        self._read_json = read_json or read_plain_json
        self.credentials = CredentialStore(agent_dir, self._read_json, writer)
        self.access = Access(self.credentials, self.env, proxy)
        self._registered: dict[str, Fields] = {}
        self._configured: dict[str, Fields] = {}
        self._providers: dict[str, Provider] = {}
        self._secrets: tuple[object, set[str]] | None = None  # with the auth.json that they were found for
        self.reload()

    def reload(self) -> None:
        """Read models.json, auth.json and the catalogue again. On an error, nothing changes."""
        configured = self._read_models_file()
        self.credentials.reload()
        self._configured, self._secrets = configured, None
        self._catalogue = cache(partial(load_catalogue, self.agent_dir))
        previous = self._providers
        self._providers = {name: self._build(name) for name in (*vendors(), *configured, *self._registered)}
        for name, provider in self._providers.items():
            if name in previous and provider.servers == previous[name].servers:
                provider.discovered = previous[name].discovered

    def register(self, name: str, config: Mapping[str, Any]) -> None:
        """Add a provider, or change one, in the shape of a models.json entry. models.json wins over it."""
        parse_provider(dict(config), f"provider {name}")
        self._registered[name], self._secrets = dict(config), None
        self._providers[name] = self._build(name)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    # Providers

    def all(self) -> list[Provider]:
        """In order of preference. Credentials that may be there for other purposes come last."""
        return sorted(self._providers.values(), key=lambda provider: provider.vendor.ambient)

    def usable(self) -> list[Provider]:
        return [provider for provider in self.all() if self.access.source(provider)]

    def find(self, name: str) -> Provider | None:
        return self._providers.get(name) or self._providers.get(_RENAMED.get(name, name.lower()))

    def unsupported(self, name: str) -> str | None:
        """Why one of Pi's providers is not offered."""
        return table().unsupported.get(name)

    def provider(self, name: str) -> Provider:
        if found := self.find(name):
            return found
        hint = did_you_mean(name, self._providers)
        raise PithError(self.unsupported(name) or f'Unknown provider "{name}".{hint}')

    # Models

    def get(self, provider: str, id: str) -> Model:
        found = self.provider(provider)
        model = found.model(id)
        if not found.has(id) and not found.local and id not in found.config.model_overrides:
            relative = found.relative(id)
            assumed = f"the limits and prices of {relative}" if relative else "a 128K window and no price"
            remedy = "`pith update --models` may add it" if found.built_in else "add it to models.json"
            self.warn(f"{model.key} is not a listed model; assuming {assumed} ({remedy}).")
        return model

    def available(self) -> list[Model]:
        return [model for provider in self.usable() for model in provider.models()]

    def resolve(self, pattern: str, provider: str | None = None) -> Selection:
        from pith.llm.providers.patterns import resolve

        return resolve(self, pattern, provider)

    def scope(self, patterns: list[str]) -> list[Selection]:
        from pith.llm.providers.patterns import scope

        return scope(self, patterns)

    async def default(self) -> Model | None:
        """The usual model of the first provider with credentials, else one from a local server."""
        model = self._first_default()
        if model is None and not self.offline:
            await self.discover()
            model = self._first_default()
        return model

    # Local servers

    async def discover(self, *names: str) -> None:
        """Ask these local servers for their models; by default, all of them."""
        from pith.llm.providers.local import discover

        await discover(self.access, [p for p in self.all() if p.local and (not names or p.id in names)])

    async def refresh(self) -> None:
        """Reload, and ask the local servers that are in use or, if there is no other model, all of them."""
        self.reload()
        local = [provider for provider in self.all() if provider.local and not provider.config.models]
        if any(provider.default_model() for provider in self.usable() if provider not in local):
            local = [
                p
                for p in local
                if p.discovered or p.servers[0] != p.vendor.base_url or self.credentials.get(p.id)
            ]
        if local and not self.offline:
            await self.discover(*(provider.id for provider in local))

    async def prepare(self, *patterns: str | None) -> None:
        """Ask the local servers that these providers or model patterns name, if models.json leaves room."""
        named = (self.find(pattern.partition("/")[0]) for pattern in patterns if pattern)
        local = [p.id for p in named if p and p.local and not p.config.models and not p.discovered]
        if local:
            await self.discover(*local)

    async def measure(self, model: Model) -> Model:
        """The model with its real window, which a local server settles only as it loads the model."""
        provider = self.find(model.provider)
        if provider is None or not provider.discovered or provider.declares(model.id):
            return model
        from pith.llm.providers.local import load

        await load(self.access, provider, model.id, self.on_wait)
        return provider.model(model.id)

    # Credentials

    def has_credentials(self, provider: str) -> bool:
        found = self.find(provider)
        return found is not None and self.access.source(found) is not None

    async def authenticate(self, model: Model) -> Auth:
        provider = self.find(model.provider) or self._build(model.provider)
        return await self.access.authenticate(provider, model)

    def override_key(self, provider: str, key: str) -> None:
        self.access.overrides[self.provider(provider).id] = key

    def key_variables(self) -> set[str]:
        """The names of the environment variables that may hold a credential."""
        return self.access.key_variables(self.all())

    def secrets(self) -> set[str]:
        """Every credential known so far. Runs no command, and leaves out placeholders such as `ollama`."""
        with suppress(PithError):  # Another process may have stored a new token.
            self.credentials.reload()
        if self._secrets is None or self._secrets[0] is not self.credentials.entries:
            self._secrets = self.credentials.entries, self.access.written_secrets(self.all())
        return self._secrets[1] | self.access.used_secrets()

    def _first_default(self) -> Model | None:
        """A provider that the user set up here comes before one whose key is merely in the environment."""
        ranked = sorted(self.all(), key=self._is_unmentioned)
        defaults = (p.default_model() for p in ranked if self.access.source(p))
        return next(filter(None, defaults), None)

    def _is_unmentioned(self, provider: Provider) -> bool:
        stored = self.credentials.slot(provider.id) in self.credentials.entries
        return not (stored or provider.id in self._configured)

    def _read_models_file(self) -> dict[str, Fields]:
        if self.agent_dir is None:
            return {}
        path = os.path.join(self.agent_dir, "models.json")
        file: ModelsFile = self._read_json(path, ModelsFile) or ModelsFile()
        entries: dict[str, Fields] = whole_numbers(file.providers)
        for name, fields in entries.items():
            where = f"{path}: providers.{name}"
            for warning in misspellings(fields, parse_provider(fields, where), where):
                self.warn(warning)
        return {
            _RENAMED.get(name, name): fields
            for name, fields in entries.items()
            if not self.unsupported(name) or {"api", "baseUrl"} <= fields.keys()
        }

    def _build(self, name: str) -> Provider:
        registered, configured = self._registered.get(name, {}), self._configured.get(name, {})
        config = ProviderConfig()
        if registered or configured:
            models = [*registered.get("models", ()), *configured.get("models", ())]
            config = convert(merge(registered, configured, {"models": models}), ProviderConfig, name)
        provider = Provider(name, config, self._catalogue)
        if provider.local:
            provider.locate(self.access.variables(provider))
        return provider
