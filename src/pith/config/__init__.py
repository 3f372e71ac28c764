"""Settings, project trust and resources, in Pi's places and formats."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.config.config import KINDS, Config, Kind, SaveScope
    from pith.config.effects import idle_keys, why_no_effect
    from pith.config.files import convert, read_bytes, read_json
    from pith.config.frontmatter import Document, parse_document
    from pith.config.install import discard, fetch
    from pith.config.layers import Layer, unknown_keys
    from pith.config.lock import FileLock
    from pith.config.mistakes import type_options, unknown_key
    from pith.config.packages import Manifest, Package, active_packages, listed_packages
    from pith.config.programs import run_installer
    from pith.config.requirements import install_requirements
    from pith.config.resources import SUFFIXES, Resource, find_resources, package_resources
    from pith.config.settings import GLOBAL_ONLY, OWN_SECTIONS, PackageEntry, Settings, TerminalSection
    from pith.config.sources import Source, parse_source
    from pith.config.trust import saved_decision
    from pith.config.update import edit_json, update_json
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.config.config": "Config Kind KINDS SaveScope",
            "pith.config.files": "convert read_bytes read_json",
            "pith.config.frontmatter": "Document parse_document",
            "pith.config.layers": "Layer unknown_keys",
            "pith.config.lock": "FileLock",
            "pith.config.mistakes": "type_options unknown_key",
            "pith.config.packages": "Manifest Package active_packages listed_packages",
            "pith.config.requirements": "install_requirements",
            "pith.config.resources": "SUFFIXES Resource find_resources package_resources",
            "pith.config.settings": "GLOBAL_ONLY OWN_SECTIONS PackageEntry Settings TerminalSection",
            "pith.config.sources": "Source parse_source",
            "pith.config.update": "edit_json update_json",
            "pith.config.trust": "saved_decision",
            "pith.config.install": "discard fetch",
            "pith.config.effects": "idle_keys why_no_effect",
            "pith.config.programs": "run_installer",
        },
    )
