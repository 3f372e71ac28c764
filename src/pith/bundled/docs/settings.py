"""`"pith": {"docs": ...}`."""

from typing import Annotated

from msgspec import Meta

from pith.api import Record


class Settings(Record, frozen=True):
    model: str = "Xenova/all-MiniLM-L6-v2"
    url: str = ""
    collection: Annotated[str, Meta(pattern=r"^[\w-]{1,100}$")] = "pith-docs"
