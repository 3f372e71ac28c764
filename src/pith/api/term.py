"""Drawing in the terminal, for renderers, widgets and custom components.

A component has `render(width)`, which returns lines, and `handle(key)`. Pass outside text through `clean`.
"""

from typing import TYPE_CHECKING

from pith.types.lazy import mirror

if TYPE_CHECKING:
    from pith.term import *  # noqa: F403
else:
    __getattr__ = mirror(__name__, "pith.term")
