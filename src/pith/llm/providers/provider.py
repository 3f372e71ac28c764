"""One provider's models: the vendor table, the catalogue and the user's configuration, layered."""

import re
from collections.abc import Callable, Mapping
from functools import cache, cached_property

import msgspec

from pith.llm.addresses import host
from pith.llm.model import Model
from pith.llm.providers.models_file import ProviderConfig
from pith.llm.providers.vendors import Catalogue, Fields, Vendor, first_match, table, vendors
from pith.types.errors import PithError
from pith.types.json import merge
from pith.types.messages import ThinkingLevel

Selection = tuple[Model, ThinkingLevel | None]


class Provider:
    def __init__(self, id: str, config: ProviderConfig, catalogue: Callable[[], Catalogue]) -> None:
        self.id = id
        self.config = config
        self.built_in = id in vendors()
        self.vendor = vendors().get(id) or Vendor(name=id, api="")
        self.name = config.name or self.vendor.name
        self._catalogue = catalogue
        self._declared = config.chat_models
        self.servers: list[str] = []  # where a local server may be
        self.discovered: list[Fields] = []  # what it last reported

    @property
    def local(self) -> bool:
        return self.vendor.address_variable is not None

    def locate(self, env: Mapping[str, str]) -> None:
        """Take a local server's address from the configuration, else expect it on its usual ports."""
        vendor = self.vendor
        given = self.config.base_url or env.get(vendor.address_variable or "", "").strip()
        if given and "://" not in given:  # As OLLAMA_HOST is written: a host, a port, or both.
            name, _, port = given.rpartition(":") if given.rpartition(":")[2].isdigit() else (given, "", "")
            name = "127.0.0.1" if name in ("", "0.0.0.0") else name
            given = f"http://{name}:{port or vendor.base_url.rpartition(':')[2]}"
        self.servers = (
            [given.rstrip("/").removesuffix("/v1")] if given else [vendor.base_url, *vendor.other_addresses]
        )

    @cached_property
    def _catalogued(self) -> dict[str, Fields]:
        known = self._catalogue().models(self.id) if self.built_in and not self.local else []
        return {entry["id"]: entry for entry in known}

    def _listed(self) -> dict[str, Fields]:
        return {entry["id"]: entry for entry in self.discovered} if self.local else self._catalogued

    def ids(self) -> list[str]:
        return list(self._declared | self._listed())

    def names(self) -> dict[str, str]:
        layers = self._listed(), self._declared, self.config.model_overrides
        named = {id: entry["name"] for layer in layers for id, entry in layer.items() if "name" in entry}
        return {id: named.get(id, id) for id in self.ids()}

    def declares(self, model_id: str) -> bool:
        return model_id in self._declared

    def has(self, model_id: str) -> bool:
        return model_id in self._declared or model_id in self._listed()

    def models(self) -> list[Model]:
        return [self.model(model_id) for model_id in self.ids()]

    def default_model(self) -> Model | None:
        usual = self.vendor.default_model
        if usual and not self.has(usual):  # A newer catalogue has dropped it.
            usual = self.relative(usual) or ""
        model_id = usual or next(iter(self.ids()), self.vendor.default_model)
        return self.model(model_id) if model_id else None

    def relative(self, model_id: str) -> str | None:
        """The catalogued model that an unknown id most resembles, such as its previous version."""
        words = _words(model_id)

        def likeness(other: str) -> tuple[object, ...]:
            theirs = _words(other)
            common, extra = len({*theirs} & {*words}), len({*theirs} - {*words})
            return theirs[:1] == words[:1], common, -extra, version_of(other), -len(other)

        nearest = max(self._catalogued, key=likeness, default=None)
        return nearest if nearest and _words(nearest)[:1] == words[:1] else None

    def model(self, model_id: str) -> Model:
        """Any id gives a model: one that nothing lists borrows from its nearest relative."""
        config, vendor = self.config, self.vendor
        fields = merge(
            {"api": vendor.api, "compat": vendor.compat},
            {"inputLimits": vendor.input_limits} if vendor.input_limits else {},
            first_match(table().families, model_id) if self.built_in and not self.local else {},
            first_match(vendor.rules, model_id),
        )
        if model_id in self._declared:
            own = self._declared[model_id]
            fields["api"] = config.api or fields["api"]
            fields.pop("thinkingLevelMap", None)
        elif model_id in self._listed():
            fields, own = merge(fields, self._listed()[model_id]), {}
        else:
            fields, own = merge(fields, self._guess(model_id)), {}
        api = own.get("api") or fields["api"]
        address = own.get("baseUrl") or config.base_url or fields.get("baseUrl") or self._address(api)
        if not self.built_in and not (api and address):
            missing = "baseUrl" if api else "api"
            raise PithError(f'The model {self.id}/{model_id} needs "{missing}" in models.json.')
        below = {"compat": _compat_by_host().get(host(address), {})}
        fields = merge(
            below, fields, {"compat": config.compat}, own, config.model_overrides.get(model_id, {})
        )
        fields |= {"id": model_id, "provider": self.id, "api": api, "baseUrl": address}
        return msgspec.convert({"name": model_id, **fields}, Model)

    def headers(self, model_id: str) -> dict[str, str]:
        """The configured headers, not yet resolved."""
        layers = (self._declared.get(model_id, {}), self.config.model_overrides.get(model_id, {}))
        return self.config.headers | {k: v for layer in layers for k, v in layer.get("headers", {}).items()}

    def _guess(self, model_id: str) -> Fields:
        if relative := self.relative(model_id):
            return {**self._catalogued[relative], "name": model_id}
        sibling = next(iter((self._declared | self._listed()).values()), {}) if not self._catalogued else {}
        route = {key: sibling[key] for key in ("api", "baseUrl") if key in sibling}
        return route | ({"api": self.config.api} if self.config.api else {})

    def _address(self, api: str) -> str:
        return self.servers[0] + "/v1" if self.local else self.vendor.endpoints.get(api, self.vendor.base_url)


@cache
def _compat_by_host() -> dict[str, Fields]:
    """A provider of the user's own that points at a known vendor has that vendor's quirks."""
    hosted = (vendor for vendor in vendors().values() if vendor.base_url.startswith("https://"))
    return {host(vendor.base_url): vendor.compat | vendor.host_compat for vendor in hosted}


def version_of(model_id: str) -> list[int]:
    """The small numbers in an id: neither its date nor its count of parameters."""
    undated = re.sub(r"-\d{4}-?\d\d-?\d\d.*", "", model_id.lower())
    return [int(number) for number in re.findall(r"(?<!\d)\d{1,2}(?![\dbk])", undated)]


def _words(model_id: str) -> list[str]:
    return re.findall("[a-z]+", model_id.lower())
