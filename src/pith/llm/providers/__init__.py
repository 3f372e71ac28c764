"""Which models there are, and the credentials that reach them."""

# Every import here is an export.
# ruff: noqa: F401
# mypy: implicit-reexport

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.llm.providers.access import is_secret
    from pith.llm.providers.browser import RedirectListener, open_browser
    from pith.llm.providers.credentials import Credential
    from pith.llm.providers.models_dev import update_catalogue
    from pith.llm.providers.oauth import sign_in
    from pith.llm.providers.provider import Provider
    from pith.llm.providers.registry import NO_MODEL, Providers
    from pith.llm.providers.values import expand_value, resolve_value, variables_in
    from pith.llm.providers.web import Server, fetch_json
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.llm.providers.access": "is_secret",
            "pith.llm.providers.browser": "RedirectListener open_browser",
            "pith.llm.providers.credentials": "Credential",
            "pith.llm.providers.models_dev": "update_catalogue",
            "pith.llm.providers.oauth": "sign_in",
            "pith.llm.providers.provider": "Provider",
            "pith.llm.providers.registry": "NO_MODEL Providers",
            "pith.llm.providers.values": "expand_value resolve_value variables_in",
            "pith.llm.providers.web": "Server fetch_json",
        },
    )
