"""Sessions and their entries, for extensions."""

from typing import TYPE_CHECKING

from pith.types.lazy import mirror

if TYPE_CHECKING:
    from pith.session import *  # noqa: F403
else:
    __getattr__ = mirror(__name__, "pith.session")
