"""`pith install`, `remove`, `list`, `update` and `config`."""

from pith.api import Extension
from pith.bundled.packages import choose, manage, update

ext = Extension()

ext.subcommand("install")(manage.install)
ext.subcommand("remove")(manage.remove)
ext.subcommand("uninstall")(manage.remove)
ext.subcommand("list")(manage.show)
ext.subcommand("update")(update.update)
ext.subcommand("config")(choose.configure)
