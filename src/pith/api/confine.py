"""The operating system's sandboxes, for extensions."""

from pith.workspace.confine import Access, Jail, Policy, find_jail
