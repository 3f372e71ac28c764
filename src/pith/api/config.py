"""What extensions use of settings, resources and packages."""

from typing import TYPE_CHECKING

from pith import config

if TYPE_CHECKING:
    from pith.config import (
        GLOBAL_ONLY,
        KINDS,
        Config,
        Document,
        FileLock,
        Kind,
        Layer,
        Manifest,
        Package,
        PackageEntry,
        Resource,
        SaveScope,
        Settings,
        Source,
        active_packages,
        closest,
        convert,
        discard,
        edit_json,
        fetch,
        find_resources,
        idle_keys,
        install_requirements,
        listed_packages,
        package_resources,
        parse_source,
        read_document,
        read_json,
        run_installer,
        saved_decision,
        type_options,
        unknown_key,
        unknown_keys,
        update_json,
        why_no_effect,
    )
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            return getattr(config, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "GLOBAL_ONLY",
    "KINDS",
    "Config",
    "Document",
    "FileLock",
    "Kind",
    "Layer",
    "Manifest",
    "Package",
    "PackageEntry",
    "Resource",
    "SaveScope",
    "Settings",
    "Source",
    "active_packages",
    "closest",
    "convert",
    "discard",
    "edit_json",
    "fetch",
    "find_resources",
    "idle_keys",
    "install_requirements",
    "listed_packages",
    "package_resources",
    "parse_source",
    "read_document",
    "read_json",
    "run_installer",
    "saved_decision",
    "type_options",
    "unknown_key",
    "unknown_keys",
    "update_json",
    "why_no_effect",
]
