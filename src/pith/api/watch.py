"""Change notices from the kernel, for extensions."""

from pith.workspace.watch import Watcher
