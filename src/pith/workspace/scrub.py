"""Turning a command's raw output into plain text without credentials."""

import codecs
import re
from collections.abc import Sequence

from pith.workspace.mask import hide, split_unfinished

_ESCAPE = (
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]?"  # colours and cursor movement
    rb"|[\]PX^_][^\x07\x1b\n]*"  # titles, links and other strings; their terminator goes by itself
    rb"|[ -/]*[0-~])"
)
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])
# U+0080 to U+009F, with any stray first bytes before it, which would make another one of what follows.
_WIDE_CONTROL = rb"\xc2(?<!\xc2\xc2)\xc2*+[\x80-\x9f]"
_COMMON_COLOURS = 8
_LONGEST_HELD = 1 << 16


def _clean(data: bytes) -> bytes:
    """What a terminal would leave on the screen, roughly: of a redrawn line, only its last state."""
    # Output repeats a few colours, and `replace` removes those four times as fast as a pattern does.
    for _ in range(_COMMON_COLOURS):
        if b"\x1b" not in data or not (colour := re.search(rb"\x1b\[[0-9;]*m", data)):
            break
        data = data.replace(colour[0], b"")
    if b"\x1b" in data:
        data = re.sub(_ESCAPE, b"", re.sub(rb"\x1b\[[01]?G", b"\r", data))
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if b"\r" in data:
        data = b"\n".join(line.rstrip(b"\r").rpartition(b"\r")[2] for line in data.split(b"\n"))
    if b"\b" in data:
        data = re.sub(rb"[ -~]\x08", b"", data)
    data = data.translate(None, _CONTROLS)
    return re.sub(_WIDE_CONTROL, b"", data) if b"\xc2" in data else data


class Scrubber:
    """Works a line at a time, so that the result does not depend on how the output was split."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._line = b""
        self._held = ""

    @property
    def redrawing(self) -> bool:
        """Whether the unfinished line is a progress bar."""
        return b"\r" in self._line

    def feed(self, chunk: bytes, *, eager: bool = False) -> str:
        """The text that is now final. `eager` counts an unfinished line as such, unless it is redrawn."""
        data = self._line + chunk
        cut = data.rfind(b"\n") + 1
        if len(data) - cut > _LONGEST_HELD:
            data = data[:cut] + data[max(data.rstrip(b"\r").rfind(b"\r", cut), cut) :]
        if len(data) - cut > _LONGEST_HELD or (eager and data.find(b"\r", cut) < 0):
            escape = data.rfind(b"\x1b", max(len(data) - 32, cut))
            cut = len(data) if escape < 0 else escape
        self._line = data[cut:]
        text, self._held = split_unfinished(
            self._held + self._decoder.decode(_clean(data[:cut])), self._secrets
        )
        return text

    def preview(self) -> str:
        """The unfinished line as it stands."""
        return split_unfinished(self._held + _clean(self._line).decode(errors="ignore"), self._secrets)[0]

    def finish(self) -> str:
        text = hide(self._held + self._decoder.decode(_clean(self._line), final=True), self._secrets)
        self._line, self._held = b"", ""
        return text
