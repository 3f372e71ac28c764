"""`"pith": {"docs": ...}`."""

from typing import Annotated

from msgspec import Meta

from pith.api import Record

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Settings(Record, frozen=True):
    model: str = DEFAULT_MODEL
    url: str = ""
    collection: Annotated[str, Meta(pattern=r"^[\w-]{1,100}$")] = "pith-docs"
