"""Server-sent events: bytes in, the data of each event out."""


class EventStream:
    def __init__(self) -> None:
        self._unfinished: list[bytes] = []  # the pieces of a line whose end has not come
        self._data: list[bytes] = []
        self._bom = b"\xef\xbb\xbf"  # which only the first line can have

    def feed(self, chunk: bytes) -> list[bytes]:
        lines, newline, rest = chunk.rpartition(b"\n")
        if not newline:
            self._unfinished.append(rest)
            return []
        lines = b"".join([*self._unfinished, lines, newline]).removeprefix(self._bom)
        self._unfinished, self._bom = [rest], b""
        events = []
        data = self._data
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                data.append(line[5:].removeprefix(b" "))
            elif data and not line:
                events.append(b"\n".join(data))
                data.clear()
            elif line.startswith(b"error:"):  # a field of llama.cpp's own, which [DONE] may follow
                events.append(b'{"error":%b}' % line[6:])
        return events

    def close(self) -> list[bytes]:
        """The last event, if the stream ended without its blank line."""
        return self.feed(b"\n\n")
