"""/settings and /trust."""

from pith.api import Extension
from pith.bundled.settings import trust, values

ext = Extension()

ext.command(values.settings)
ext.command(trust.trust)
