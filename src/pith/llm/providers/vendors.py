"""The built-in providers (data/vendors.json) and their models (data/catalogue.json)."""

import os
from functools import cache
from typing import Any

import msgspec

from pith.types.json import Record
from pith.types.messages import THINKING_LEVELS

DATA = os.path.join(os.path.dirname(__file__), "data")
CATALOGUE_VERSION = 1

Fields = dict[str, Any]
"""Part of a model, under the names that models.json uses."""


class Rule(Record, frozen=True):
    """Fields for the models whose id contains one of `ids`. `GPT-5.1` is read as `/gpt-5-1`."""

    ids: list[str]
    fields: Fields = {}
    efforts: list[str] | None = None


class Vendor(Record, frozen=True):
    name: str = ""
    base_url: str = ""  # empty where it depends on the account: see cloud.py
    api: str = "openai-completions"
    endpoints: dict[str, str] = {}  # base URLs of the other APIs that it serves
    keys: list[str] = []  # environment variables
    default_model: str = ""
    source: str | None = None  # its id on models.dev, where that differs
    compat: Fields = {}
    host_compat: Fields = {}  # true of the vendor's own host, and not of the servers that imitate it
    input_limits: Fields = {}
    rules: list[Rule] = []
    ambient: bool = False  # its credentials are often present for other purposes
    login: str | None = None
    foreign_login: str | None = None  # a plan whose sign-in needs another product's client id
    address_variable: str | None = None  # marks a local server
    other_addresses: list[str] = []


class Table(Record, frozen=True):
    vendors: dict[str, Fields]  # in order of preference; `like` starts from another entry
    unsupported: dict[str, str]  # Pi's other providers, and what to do instead
    families: list[Rule]


@cache
def table() -> Table:
    with open(os.path.join(DATA, "vendors.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=Table)


@cache
def vendors() -> dict[str, Vendor]:
    entries: dict[str, Fields] = {}
    for name, entry in table().vendors.items():
        entries[name] = {**entries.get(entry.get("like", ""), {}), **entry}
    return msgspec.convert(entries, dict[str, Vendor])


def first_match(rules: list[Rule], model_id: str) -> Fields:
    spelling = "/" + model_id.lower().replace(".", "-")
    for rule in rules:
        if any(part in spelling for part in rule.ids):
            return {**rule.fields, **(thinking_fields(rule.efforts) if rule.efforts else {})}
    return {}


def thinking_fields(efforts: list[str]) -> Fields:
    """Offer exactly the levels that stand for these effort values."""
    values = {level: "none" if level == "off" else level for level in THINKING_LEVELS}
    return {
        "thinkingLevelMap": {level: value if value in efforts else None for level, value in values.items()}
    }


class Catalogue(Record, frozen=True):
    version: int
    date: str
    providers: dict[str, msgspec.Raw]  # each is decoded when it is first needed

    def models(self, provider: str) -> list[Fields]:
        raw = self.providers.get(provider)
        return msgspec.json.decode(raw, type=list[Fields]) if raw else []


def refreshed_catalogue_path(agent_dir: str) -> str:
    return os.path.join(agent_dir, "pith", "catalogue.json")


def load_catalogue(agent_dir: str | None) -> Catalogue:
    """The refreshed catalogue, unless it is missing, damaged or older than the bundled one."""
    bundled = _read_catalogue(os.path.join(DATA, "catalogue.json"))
    if agent_dir is None:
        return bundled
    try:
        refreshed = _read_catalogue(refreshed_catalogue_path(agent_dir))
    except (OSError, msgspec.DecodeError):
        return bundled
    if refreshed.version != CATALOGUE_VERSION or refreshed.date < bundled.date:
        return bundled
    return Catalogue(refreshed.version, refreshed.date, bundled.providers | refreshed.providers)


def _read_catalogue(path: str) -> Catalogue:
    with open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=Catalogue)
