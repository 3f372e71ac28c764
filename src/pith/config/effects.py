"""Pi's settings that are valid here but change nothing."""

from collections.abc import Iterator
from typing import Any

# A name also covers the keys under it.
NO_EFFECT = {
    "pith's terminal has one layout, in the scrollback": (
        "tuiMode fullscreenExitOutput fullscreenScrollbar fullscreenCopyOnSelect fullscreenWheelScrollLines "
        "editorPaddingX outputPad showHardwareCursor terminal.clearOnShrink terminal.showTerminalProgress"
    ),
    "pith shows diagrams as their source": "markdown.mermaid",
    "pith streams over HTTP only": "transport websocketConnectTimeoutMs",
    "pith sends no requests to keep a cache warm": "cacheWarming",
    "httpIdleTimeoutMs does this job": "retry.provider.timeoutMs",
    "pith does not show these notices": "notices warnings",
    "these are about Pi itself": (
        "selfUpdateCommand collapseChangelog lastChangelogVersion extensionChangelogVersions "
        "radiusIntroShown enableAnalytics trackingId deviceId"
    ),
    "a branch summary is fitted to the window as a compaction is": "branchSummary.reserveTokens",
    "/share always makes a gist": "sessionShareDestination",
}


def why_no_effect(key: str) -> str | None:
    for reason, names in NO_EFFECT.items():
        if any(key == name or key.startswith(name + ".") for name in names.split()):
            return reason
    return None


def idle_keys(raw: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each key of a settings file that has no effect, with the reason."""
    for name, value in raw.items():
        if reason := why_no_effect(prefix + name):
            yield prefix + name, reason
        elif isinstance(value, dict):
            yield from idle_keys(value, f"{prefix}{name}.")
