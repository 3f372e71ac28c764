"""Providers, credentials and configured values, for extensions."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

__all__ = [
    "NO_MODEL",
    "Credential",
    "Provider",
    "Providers",
    "RedirectListener",
    "Server",
    "bearer",
    "expand_value",
    "fetch_json",
    "open_browser",
    "resolve_value",
    "sign_in",
    "update_catalogue",
    "variables_in",
]

if TYPE_CHECKING:
    from pith.llm.providers import (
        NO_MODEL,
        Credential,
        Provider,
        Providers,
        RedirectListener,
        Server,
        bearer,
        expand_value,
        fetch_json,
        open_browser,
        resolve_value,
        sign_in,
        update_catalogue,
        variables_in,
    )
else:
    __getattr__ = exports(__name__, {"pith.llm.providers": " ".join(__all__)})
