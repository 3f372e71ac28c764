"""The `read` tool."""

import codecs
from collections.abc import Callable

from pith.api import Agent, Text, ToolError, ToolResult
from pith.api.workspace import Encoding, Mask, encoding_of, image_type
from pith.bundled.tools.limits import MAX_BYTES, MAX_LINES, clip, format_size, size_of, truncation
from pith.bundled.tools.paths import existing_file
from pith.bundled.tools.seen import Seen

_CLIPPED_LENGTH = 2000  # what is shown of a line that could never fit
_COUNTED_BYTES = 32 << 20  # a larger file is not read to its end just to count lines


class Window:
    """Collects a range of lines from a stream, in bounded memory."""

    def __init__(self, first: int, count: int) -> None:
        self.lines: list[bytes] = []  # one that is longer than MAX_BYTES is incomplete
        self.full = False
        self._first = first
        self._count = count
        self._room = 3 * MAX_BYTES  # it is measured exactly once decoded
        self._current = b""
        self._newlines = 0
        self._unterminated = False

    @property
    def total(self) -> int:
        return self._newlines + self._unterminated

    def feed(self, chunk: bytes) -> None:
        skip = max(self._first - 1 - self._newlines, 0)
        newlines = chunk.count(b"\n")
        self._newlines += newlines
        self._unterminated = not chunk.endswith(b"\n") if chunk else self._unterminated
        if self.full or skip > newlines:
            return
        *ended, rest = chunk.split(b"\n", skip + self._count)[skip:]
        if not (self.lines or self._current) and len(chunk) < MAX_BYTES and len(ended) < self._count:
            self.lines, ended = [line + b"\n" for line in ended], []  # a small file reaches no limit
        for piece in ended:
            line, self._current = (self._current + piece)[: 2 * MAX_BYTES], b""
            self.lines.append(line + b"\n")
            self._room -= len(line) if len(line) < MAX_BYTES else _CLIPPED_LENGTH
            if len(self.lines) == self._count or self._room < 0:
                self.full = True
                return
        self._current += rest[: 2 * MAX_BYTES - len(self._current)]

    def finish(self) -> None:
        if self._current:
            self.lines.append(self._current)


async def read(agent: Agent, path: str, offset: int, limit: int | None) -> ToolResult:
    if offset < 0 or (limit or 0) < 0:
        raise ToolError("offset and limit cannot be negative")
    full, found = await existing_file(agent, path)
    chunks = agent.workspace.chunks(full)
    head = await anext(chunks, b"")
    if image_type(head):
        from pith.bundled.tools.pictures import read_image

        return await read_image(agent, path, full, found.size)
    encoding = None if head.startswith(b"%PDF-") else encoding_of(head)
    if encoding is None:
        reason = ", with NUL bytes" if 0 in head else ""
        raise ToolError(
            f"{path} is a binary file ({format_size(found.size)}{reason}), neither text nor an image"
        )

    first, wanted = max(offset, 1), min(limit or MAX_LINES, MAX_LINES)
    window, to_lines = Window(first, wanted), _line_splittable(encoding, head)
    window.feed(to_lines(head[len(encoding.bom) :]))
    total = None
    async for chunk in chunks:
        if window.full and found.size > _COUNTED_BYTES:
            break
        window.feed(to_lines(chunk))
    else:
        window.finish()
        total = window.total
    if not window.lines and first > 1:
        raise ToolError(f"Offset {offset} is past the end of {path}, which has {total} lines")
    whole = len(head) == found.size
    agent.state(Seen, agent).note(full, found, head if whole else None)

    data = b"".join(window.lines)
    if not whole and not encoding.bom and head.isascii():
        encoding = encoding_of(data) or encoding
    text = data.decode("utf-8" if encoding.wide else encoding.codec, "replace").replace("\r\n", "\n")
    text, shown, clipped = _fit(agent, text, len(window.lines))
    last = first + shown - 1
    more = total is None or last < total
    details = None
    if clipped or (more and shown != limit):
        details = {"truncation": truncation(text, total, found.size, by_lines=shown == MAX_LINES)}
    notes = ["Clipped lines can be seen with bash."] if clipped else []
    if more:
        extent = f"a {format_size(found.size)} file" if total is None else total
        notes.append(f"Lines {first}-{last} of {extent}. Use offset={last + 1} to go on.")
    if notes:
        text = text.removesuffix("\n") + f"\n\n[{' '.join(notes)}]"
    return ToolResult([Text(text or "(empty file)")], details, structured_content=text)


def _line_splittable(encoding: Encoding, head: bytes) -> Callable[[bytes], bytes]:
    """A conversion of the file's chunks after which the byte LF, and only that, ends a line."""
    decoder = codecs.getincrementaldecoder(encoding.codec)("replace")
    sample = head.decode(encoding.codec, "replace").encode() if encoding.wide else head
    only_cr = b"\n" not in sample and b"\r" in sample

    def convert(chunk: bytes) -> bytes:
        if encoding.wide:
            chunk = decoder.decode(chunk).encode()
        return chunk.replace(b"\r", b"\n") if only_cr else chunk

    return convert


def _fit(agent: Agent, text: str, count: int) -> tuple[str, int, bool]:
    """The lines that fit, their number, and whether any is clipped."""
    if size_of(text) <= MAX_BYTES:
        return text, count, False
    kept: list[str] = []
    room, clipped = MAX_BYTES, False
    for line in text.split("\n")[:count]:
        too_long = size_of(line) >= MAX_BYTES
        if too_long:
            line = clip(agent.state(Mask).text(line), _CLIPPED_LENGTH)
        room -= size_of(line) + 1
        if room < 0:
            break
        kept.append(line)
        clipped |= too_long
    return "\n".join(kept) + "\n", len(kept), clipped
