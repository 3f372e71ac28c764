"""Replacing credentials in text, whole or as it streams."""

from collections.abc import Callable, Iterable, Sequence

MARKER = "[credential hidden by pith]"


class Mask:
    """`agent.state(Mask)` is the agent's. Mask text before cutting it: half a secret goes unnoticed."""

    def __init__(self) -> None:
        self.source: Callable[[], Iterable[str]] = tuple
        # Whether a file, by its absolute path, must be left out of what a search of its folder shows.
        self.withholds: Callable[[str], bool] = lambda path: False

    def secrets(self) -> list[str]:
        """The longest first, since one may contain another."""
        return sorted(self.source(), key=len, reverse=True)

    def text(self, text: str) -> str:
        return hide(text, self.secrets())


def hide(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MARKER)
    return text


def split_unfinished(text: str, secrets: Sequence[str]) -> tuple[str, str]:
    """Masked text that is safe to show, and an ending that more text could turn into a secret."""
    cut = len(text)
    for secret in secrets:
        start = text.find(secret[0], max(len(text) - len(secret) + 1, 0), cut)
        while start >= 0 and not secret.startswith(text[start:]):
            start = text.find(secret[0], start + 1, cut)
        if start >= 0:
            cut = start
    # The ending may itself be the last part of a whole secret.
    for secret in secrets:
        start = text.find(secret, max(cut - len(secret) + 1, 0), cut + len(secret) - 1)
        if 0 <= start < cut:
            cut = start
    return hide(text[:cut], secrets), text[cut:]
