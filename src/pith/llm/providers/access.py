"""Finds a provider's key: --api-key, then auth.json, then models.json, then the environment."""

from collections.abc import Iterable, Iterator, Mapping

from pith.llm.addresses import is_loopback
from pith.llm.model import Auth, Model
from pith.llm.providers.credentials import CredentialStore
from pith.llm.providers.provider import Provider
from pith.llm.providers.values import expand_value, resolve_value, variables_in
from pith.llm.providers.vendors import vendors
from pith.types.errors import PithError, ProviderError

_CLOUDS = ("amazon-bedrock", "azure", "cloudflare-ai-gateway", "google-vertex")
_AWS_VARIABLES = (
    "AWS_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_OTHER_SECRET_VARIABLES = (
    "ANTHROPIC_OAUTH_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    "RADIUS_API_KEY",
    "TYPESAFE_API_KEY",
)


class Access:
    def __init__(self, store: CredentialStore, env: Mapping[str, str], proxy: str | None) -> None:
        self.store = store
        self.env = env
        self.proxy = proxy
        self.overrides: dict[str, str] = {}
        self._outputs: dict[str, str] = {}  # auth.json's commands run once; those of models.json each time
        self._used: set[str] = set()

    def variables(self, provider: Provider) -> Mapping[str, str]:
        """The environment as this provider sees it: a stored credential may carry its own variables."""
        stored = self.store.get(provider.id)
        return {**self.env, **stored.env} if stored and stored.env else self.env

    def source(self, provider: Provider) -> str | None:
        """Where the credentials would come from, found without running a command or a request."""
        env, stored, config = self.variables(provider), self.store.get(provider.id), provider.config
        if not _all_set(config.base_url or provider.vendor.base_url, env):
            return None
        if provider.id in self.overrides:
            return "--api-key"
        if stored and (stored.access or stored.key):
            return "auth.json" if stored.access or _all_set(stored.key or "", env) else None
        if config.api_key:
            return "models.json" if _all_set(config.api_key, env) else None
        names = provider.vendor.keys
        if provider.id == "amazon-bedrock":
            names = [*names, *_AWS_VARIABLES]
        elif provider.id == "google-vertex" and env.get("GOOGLE_CLOUD_LOCATION"):
            names = [*names, "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"]
        if variable := next((name for name in names if env.get(name)), None):
            return f"${variable}"
        keyless = config.headers or is_loopback(config.base_url or "")
        return "no key needed" if provider.local or (keyless and not provider.built_in) else None

    async def key(self, provider: Provider, *, valid_for: float | None = 60) -> str | None:
        """An OAuth token is refreshed unless it lasts `valid_for` more seconds, or that is None."""
        self.store.reload()
        env, stored = self.variables(provider), self.store.get(provider.id)
        what = f"the API key of {provider.id}"
        if provider.id in self.overrides:
            key = self.overrides[provider.id]
        elif stored and stored.access:
            if valid_for is not None and stored.expires_within(valid_for):
                from pith.llm.providers.oauth import refresh

                stored = await refresh(self, provider.id, valid_for)
            key = stored.access or ""
        elif stored and stored.key:
            key = self._outputs.get(stored.key) or await resolve_value(stored.key, env, what)
            if stored.key.startswith("!"):
                self._outputs[stored.key] = key
        elif provider.config.api_key:
            key = await resolve_value(provider.config.api_key, env, what)
        else:
            key = next((env[name] for name in provider.vendor.keys if env.get(name)), "")
        self._used.add(key.strip())
        return key.strip() or None

    async def authenticate(self, provider: Provider, model: Model) -> Auth:
        try:
            auth = await self._authenticate(provider, model)
        except ProviderError:
            raise
        except PithError as error:
            raise ProviderError("auth", str(error)) from None
        self._used.update(_secret_headers(auth.headers))
        if auth.aws:
            self._used.update((auth.aws.secret_key, auth.aws.session_token or ""))
        return auth

    async def _authenticate(self, provider: Provider, model: Model) -> Auth:
        key = await self.key(provider)
        env, source = self.variables(provider), self.source(provider)
        headers = {
            name: await resolve_value(value, env, f"the {name} header of {provider.id}")
            for name, value in provider.headers(model.id).items()
        }
        address = None
        if "${" in model.base_url:
            address = await resolve_value(model.base_url, env, f"the address of {provider.id}")
        if key and (provider.config.auth_header or source == "$ANTHROPIC_AUTH_TOKEN"):
            headers = {"Authorization": f"Bearer {key}", **headers}
            key = key if provider.config.auth_header else None
        stored = self.store.get(provider.id)
        chatgpt = provider.id == "openai" and source == "auth.json" and bool(stored and stored.access)
        auth = Auth(api_key=key, headers=headers, base_url=address, chatgpt=chatgpt)
        needs_key = provider.built_in and not provider.local and not provider.config.base_url
        if needs_key and not key and not headers and provider.id not in ("amazon-bedrock", "google-vertex"):
            raise PithError(self.how_to_get_key(provider))
        if provider.id in _CLOUDS or model.api == "bedrock-converse-stream":
            from pith.llm.providers.cloud import complete

            return await complete(auth, model, env)
        return auth

    def forget_outputs(self) -> None:
        self._outputs.clear()

    def how_to_get_key(self, provider: Provider) -> str:
        variable = "".join(f"set {name}, or " for name in provider.vendor.keys[:1])
        advice = f"No API key for {provider.name}: {variable}run `pith auth login {provider.id}`."
        if self.store.holds_foreign_login(provider.id):
            advice += " Pi's sign-in is not used, because it needs another product's client id."
        return advice

    def key_variables(self, providers: Iterable[Provider]) -> set[str]:
        names = {*_OTHER_SECRET_VARIABLES, *(name for vendor in vendors().values() for name in vendor.keys)}
        return names.union(*map(variables_in, self._configured(providers)))

    def written_secrets(self, providers: list[Provider]) -> set[str]:
        """Those in the environment and the two files."""
        values = {self.env.get(name, "").strip() for name in self.key_variables(providers)}
        values.update(expand_value(value, self.env) or "" for value in self._configured(providers))
        return set(filter(is_secret, values))

    def used_secrets(self) -> set[str]:
        return set(filter(is_secret, {*self._used, *self.overrides.values()}))

    def _configured(self, providers: Iterable[Provider]) -> Iterator[str]:
        """Every credential in the two files as it is written there, Pi's own included."""
        for provider in providers:
            config = provider.config
            yield config.api_key or ""
            for owner in ({"headers": config.headers}, *config.models, *config.model_overrides.values()):
                yield from _secret_headers(owner.get("headers", {}))
        for entry in self.store.entries.values():
            if isinstance(entry, dict):
                yield from (
                    entry[name] for name in ("key", "access", "refresh") if isinstance(entry.get(name), str)
                )
                if isinstance(entry.get("env"), dict):
                    yield from _secret_headers(entry["env"])


def _all_set(value: str, env: Mapping[str, str]) -> bool:
    return all(env.get(name) for name in variables_in(value))


def _secret_headers(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if any(word in name.lower() for word in ("auth", "key", "token", "secret", "cookie")):
            yield str(value).removeprefix("Bearer ").removeprefix("Basic ")


def is_secret(value: str) -> bool:
    """Placeholders such as `ollama`, `EMPTY` or `sk-no-key-required` are short or made of plain words."""
    words = value.replace("_", "-").split("-")
    plain = all(word.isalpha() and (word.islower() or word.isupper()) and len(word) < 12 for word in words)
    return len(value) >= 8 and not (plain and len(value) < 20)
