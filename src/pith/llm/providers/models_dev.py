"""Makes the catalogue out of models.dev's api.json, for `pith update --models` and for the bundled copy."""

import os
import time
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from pith.llm.addresses import public
from pith.llm.providers.vendors import (
    CATALOGUE_VERSION,
    Fields,
    Vendor,
    refreshed_catalogue_path,
    thinking_fields,
    vendors,
)
from pith.llm.providers.web import fetch_json
from pith.types.errors import PithError, explain
from pith.types.json import encode
from pith.types.messages import THINKING_LEVELS
from pith.workspace import make_private_folder, replacing

if TYPE_CHECKING:
    from pith.llm.providers.registry import Providers

SOURCE = "https://models.dev/api.json"

_API_BY_PACKAGE = {
    "@ai-sdk/anthropic": "anthropic-messages",
    "@ai-sdk/google": "google-generative-ai",
    "@ai-sdk/openai": "openai-responses",
    "@ai-sdk/openai-compatible": "openai-completions",
}
_NOT_FOR_CHAT = ("realtime", "-live-", "deep-research", "computer-use", "voicechat")


class _Threshold(Struct):
    size: int


class _Cost(Struct):
    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    tier: _Threshold | None = None
    tiers: list["_Cost"] = []
    context_over_200k: "_Cost | None" = None


class _Listing(Struct):
    id: str
    name: str
    limit: dict[str, int]
    tool_call: bool = False
    reasoning: bool = False
    reasoning_options: list[dict[str, Any]] = []
    modalities: dict[str, list[str]] = {}
    cost: _Cost | None = None
    status: str | None = None
    provider: dict[str, Any] = {}


async def update_catalogue(providers: "Providers") -> str:
    """Download the catalogue into the agent folder. Returns a line for the user."""
    if providers.agent_dir is None:
        raise PithError("There is no agent folder to keep the catalogue in.")
    source = providers.env.get("PITH_MODELS_URL") or SOURCE
    catalogue = convert(await fetch_json(source, dict[str, Any], timeout=60, proxy=providers.access.proxy))
    if not catalogue:
        raise PithError(f"{public(source)} lists no usable models; the catalogue is unchanged.")
    path = refreshed_catalogue_path(providers.agent_dir)
    try:
        make_private_folder(os.path.dirname(path))
        with replacing(path) as file:
            file.write(render(catalogue, time.strftime("%Y-%m-%d")))
    except OSError as error:
        raise PithError(f"Cannot save the catalogue: {explain(error)}") from None
    providers.reload()
    count = sum(map(len, catalogue.values()))
    return f"Updated the catalogue: {count} models from {len(catalogue)} providers."


def convert(data: dict[str, Any]) -> dict[str, list[Fields]]:
    """Each built-in provider's chat models that can call tools. A listing that cannot be read is skipped."""
    catalogue = {}
    for name, vendor in vendors().items():
        source = data.get(vendor.source or name)
        listings = source.get("models") if isinstance(source, dict) else None
        if isinstance(listings, dict) and not vendor.address_variable:
            entries = [entry for listing in listings.values() if (entry := _entry(listing, name, vendor))]
            if entries:
                catalogue[name] = sorted(entries, key=lambda entry: entry["id"])
    return catalogue


def render(catalogue: dict[str, list[Fields]], date: str) -> bytes:
    """One model a line, so that a new snapshot reads well as a diff."""
    blocks = (
        b"%s:[\n%s\n]" % (encode(name), b",\n".join(map(encode, models)))
        for name, models in catalogue.items()
    )
    head = b'"version":%d,"date":%s' % (CATALOGUE_VERSION, encode(date))
    return b'{%s,"providers":{\n%s\n}}\n' % (head, b",\n".join(blocks))


def _entry(fields: object, provider: str, vendor: Vendor) -> Fields | None:
    try:
        listing = msgspec.convert(fields, _Listing)
    except msgspec.ValidationError:
        return None
    package = listing.provider.get("npm")
    api = _API_BY_PACKAGE.get(str(package), "")
    window = listing.limit.get("input") or listing.limit.get("context", 0)
    reachable = not package or api == vendor.api or api in vendor.endpoints
    if provider == "cloudflare-ai-gateway":
        listing.id, reachable, api = _gateway_id(listing.id), True, ""
    special = any(word in listing.id for word in _NOT_FOR_CHAT)
    chats = listing.modalities.get("output", ["text"]) == ["text"] and not special
    if not (listing.tool_call and chats and reachable and window > 0) or listing.status == "deprecated":
        return None
    entry: Fields = {"id": listing.id, "name": listing.name, "contextWindow": window}
    entry["maxTokens"] = min(listing.limit.get("output") or 16_384, window)
    if api in vendor.endpoints:
        entry["api"] = api
    if listing.reasoning:
        entry |= {"reasoning": True, **_thinking(listing)}
    if "image" in listing.modalities.get("input", ()):
        entry["input"] = ["text", "image"]
    if listing.cost:
        entry["cost"] = _prices(listing.cost)
    return entry


def _gateway_id(model_id: str) -> str:
    """The gateway passes these two through to their vendors, under the vendors' own ids."""
    vendor, _, name = model_id.partition("/")
    return {"anthropic": name.replace(".", "-"), "openai": name}.get(vendor, model_id)


def _thinking(listing: _Listing) -> Fields:
    options = {option.get("type"): option for option in listing.reasoning_options}
    efforts = options.get("effort", {}).get("values")
    if not isinstance(efforts, list) or not any(level in efforts for level in THINKING_LEVELS):
        return {}
    fields = thinking_fields(efforts)
    if "none" not in efforts and (len(options) > 1 or "claude" in listing.id):
        del fields["thinkingLevelMap"]["off"]  # It is switched off by other means than an effort.
    return fields


def _prices(cost: _Cost) -> Fields:
    tiers = {tier.tier.size: tier for tier in cost.tiers if tier.tier}
    if not tiers and cost.context_over_200k:
        tiers = {200_000: cost.context_over_200k}
    listed = [{"inputTokensAbove": size, **_rates(tier)} for size, tier in sorted(tiers.items())]
    return _rates(cost) | ({"tiers": listed} if listed else {})


def _rates(cost: _Cost) -> Fields:
    rates = (cost.input, cost.output, cost.cache_read, cost.cache_write)
    named = zip(("input", "output", "cacheRead", "cacheWrite"), rates, strict=True)
    return {name: rate for name, rate in named if rate}
