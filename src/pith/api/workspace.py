"""Files, processes, text and images, for extensions."""

from typing import TYPE_CHECKING

import pith.workspace
from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.workspace import *  # noqa: F403
else:
    __getattr__ = exports(__name__, {"pith.workspace": " ".join(pith.workspace.__all__)})
