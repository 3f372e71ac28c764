"""Errors whose message is written for a person or a model, and is shown without a traceback."""

from collections.abc import Iterable
from typing import Literal

ErrorKind = Literal["auth", "quota", "throttled", "overflow", "transient", "invalid"]


class PithError(Exception):
    """An expected failure. Its text names the cause and, where there is one, the fix."""


class ToolError(PithError):
    """A tool call failed; the model gets the text as an error result."""


class Denied(PithError):
    """A guard refused an operation."""


class Cancelled(PithError):
    """The user dismissed a question or stopped the work. Interfaces need not show it."""

    def __init__(self, message: str = "Cancelled") -> None:
        super().__init__(message)


class ProviderError(PithError):
    """A model request failed. `retry_after` is the wait in seconds that the server asked for."""

    def __init__(
        self, kind: ErrorKind, message: str, *, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.retry_after = retry_after

    @property
    def retryable(self) -> bool:
        return self.kind in ("throttled", "transient")


def explain(error: BaseException) -> str:
    """Word any exception for a reader who will not see its traceback."""
    if isinstance(error, PithError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known name that `word` very likely misspells."""
    return next(iter(_resembling(word, known, 0.8)), None)


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence to append to another, with its leading space: a suggestion, or else `otherwise`."""
    near = " or ".join(_resembling(word, known, 0.7))
    return f" Did you mean {near}?" if near else f" {otherwise}".rstrip()


def _resembling(word: str, known: Iterable[str], cutoff: float) -> list[str]:
    from difflib import get_close_matches

    separators = str.maketrans("", "", "-_/ ")
    names = {name.lower().translate(separators): name for name in known}
    return [names[near] for near in get_close_matches(word.lower().translate(separators), names, 2, cutoff)]
