"""Commands that start, find, name and branch sessions."""

from pith.api import Extension
from pith.bundled.sessions import about, switching, tree

ext = Extension()

for command in (
    switching.new,
    switching.resume,
    switching.import_,
    switching.fork,
    switching.clone,
    tree.tree,
    about.name,
    about.session,
):
    ext.command(command)
