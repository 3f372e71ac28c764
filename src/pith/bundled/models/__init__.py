"""Choosing models and signing in to their providers."""

from pith.api import Extension
from pith.bundled.models.auth_command import auth
from pith.bundled.models.choosing import model, scoped_models, thinking
from pith.bundled.models.listing import list_models
from pith.bundled.models.logins import login, logout

ext = Extension()

for command in (model, thinking, scoped_models, login, logout):
    ext.command(command)
ext.subcommand("auth")(auth)
ext.subcommand("list-models")(list_models)
