"""Amazon's binary event stream: bytes in, each event out as JSON."""

from collections.abc import Iterator
from functools import lru_cache
from struct import unpack_from
from zlib import crc32

from pith.types.errors import ProviderError
from pith.types.json import encode

_PRELUDE, _CHECKSUM = 12, 4
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by header type; others give a length


class Frames:
    """An event is `{"type": its type, "failed": whether it is an exception, "body": its payload}`."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._framed = False

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        buffer = self._buffer
        buffer += chunk
        while len(buffer) >= _PRELUDE:
            size, headers_size, checksum = unpack_from(">III", buffer)
            if crc32(buffer[:8]) != checksum or size < _PRELUDE + headers_size + _CHECKSUM:
                if not self._framed:
                    return  # not an event stream at all, which the reader reports better
                raise _damaged()
            self._framed = True
            if len(buffer) < size:
                return
            frame = bytes(buffer[:size])
            del buffer[:size]
            if crc32(frame[:-_CHECKSUM]) != int.from_bytes(frame[-_CHECKSUM:]):
                raise _damaged()
            kind, failed, message = _describe(frame[_PRELUDE : _PRELUDE + headers_size])
            body = frame[_PRELUDE + headers_size : -_CHECKSUM] or message
            yield b'{"type":%b,"failed":%d,"body":%b}' % (kind, failed, body)

    def close(self) -> list[bytes]:
        if self._buffer:
            raise ProviderError("transient", "The stream ended in the middle of an event")
        return []


@lru_cache(maxsize=16)
def _describe(data: bytes) -> tuple[bytes, bool, bytes]:
    """From a frame's headers: its type as JSON, whether it is a failure, and any message as JSON."""
    headers = {}
    while data:
        end = 1 + data[0]
        name, kind, data = data[1:end], int.from_bytes(data[end : end + 1]), data[end + 1 :]
        size = _FIXED_SIZES.get(kind)
        if size is None:
            size, data = int.from_bytes(data[:2]), data[2:]
        headers[name], data = data[:size].decode(errors="replace"), data[size:]
    failure = headers.get(b":exception-type") or headers.get(b":error-code")
    return (
        encode(failure or headers.get(b":event-type")),
        bool(failure),
        encode(headers.get(b":error-message")),
    )


def _damaged() -> ProviderError:
    return ProviderError("transient", "The stream has a malformed event: its checksum is wrong")
