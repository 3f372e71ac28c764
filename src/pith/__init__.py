"""A minimal terminal coding agent. `pith.start` runs one inside your own program."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports
from pith.types.version import VERSION

if TYPE_CHECKING:
    from pith.api import Agent, Extension, Outcome, PithError
    from pith.sdk.start import start
else:
    __getattr__ = exports(
        __name__, {"pith.api": "Agent Extension Outcome PithError", "pith.sdk.start": "start"}
    )

__version__ = VERSION
__all__ = ["Agent", "Extension", "Outcome", "PithError", "start"]
