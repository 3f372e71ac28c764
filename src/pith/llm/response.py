"""One running libcurl transfer, read as a status, headers and a stream of chunks."""

import asyncio
import time
from contextlib import suppress
from typing import Self

import pycurl

from pith.llm.addresses import public
from pith.types.errors import ProviderError

_MAX_BODY = 256 << 20
_LINGER_SECONDS = 1.0
_TRICKLE_READS, _TRICKLE_BYTES = 10, 8192
_HINTS = {
    pycurl.E_UNSUPPORTED_PROTOCOL: "Check the address: that is not an HTTP server.",
    pycurl.E_URL_MALFORMAT: "Check the address.",
    pycurl.E_SSL_CACERT: "To trust another authority, set SSL_CERT_FILE.",
    pycurl.E_SSL_CACERT_BADFILE: "Check SSL_CERT_FILE.",
}


class Response:
    """Iterates over the body's chunks. Leaving `with` ends the transfer."""

    def __init__(
        self, url: str, curl: pycurl.Curl, multi: pycurl.AsyncCurlMulti, idle: float | None, pace: float
    ) -> None:
        self.url = url
        self.status = 0
        self.headers: dict[str, str] = {}  # by lower-cased name
        self.lingers = False  # set it to let the body end unread, so that the connection can be used again
        self._curl, self._idle, self._pace = curl, idle or None, pace
        self._chunks: list[bytes] = []
        self._received = self._quick_reads = 0
        self._connected = self._has_head = False
        self._activity = asyncio.Event()
        curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_chunk)
        self._transfer = multi.add_handle(curl)
        self._transfer.add_done_callback(self._on_end)

    async def read_head(self) -> None:
        try:
            while not self._has_head:
                if not await self._wait():
                    raise ProviderError("transient", f"{public(self.url)} closed the connection")
        except BaseException:
            self.abort()
            raise

    def abort(self) -> None:
        self._transfer.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.lingers and not self._transfer.done():
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.abort)
        else:
            self.abort()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if self._quick_reads > _TRICKLE_READS and not (self._chunks or self._transfer.done()):
            await self._pause()
        began = time.monotonic()
        while not self._chunks:
            if not await self._wait():
                raise StopAsyncIteration
        if self._received > _MAX_BODY:
            raise ProviderError("invalid", f"{public(self.url)} sent more than {_MAX_BODY >> 20} MB")
        chunk = b"".join(self._chunks)
        self._chunks.clear()
        trickles = len(chunk) < _TRICKLE_BYTES and time.monotonic() - began < self._pace / 2
        self._quick_reads = self._quick_reads + 1 if trickles else 0
        return chunk

    def _on_connected(self, *addresses: object) -> int:
        self._connected = True  # any headers so far were a proxy's answer to CONNECT
        return pycurl.PREREQFUNC_OK

    def _on_header(self, raw: bytes) -> None:
        line = raw.decode("latin-1").strip()
        if line.startswith("HTTP/"):
            self.status, self.headers = int(line.split()[1]), {}
        elif line:
            name, _, value = line.partition(":")
            self.headers[name.lower()] = value.strip()
        elif self._connected and self.status >= 200:
            self._has_head = True
            self._activity.set()

    def _on_chunk(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._received += len(chunk)
        self._activity.set()

    def _on_end(self, transfer: "asyncio.Future[pycurl.Curl]") -> None:
        if not transfer.cancelled():
            transfer.exception()  # nobody may be left to ask for it
        self._curl.close()  # frees the request's body now, not at the next garbage collection
        self._activity.set()

    async def _wait(self) -> bool:
        """Wait for anything to happen. False means that the transfer has ended well."""
        if self._transfer.cancelled():
            raise ProviderError("invalid", f"The request to {public(self.url)} was closed")
        if self._transfer.done():
            if error := self._transfer.exception():
                code, reason = error.args[0], error.args[-1]
                message = f"The request to {public(self.url)} failed: {reason}. {_HINTS.get(code, '')}"
                raise ProviderError("invalid" if code in _HINTS else "transient", message.strip())
            return False
        self._activity.clear()
        try:
            async with asyncio.timeout(self._idle):
                return await self._activity.wait()
        except TimeoutError:
            message = f"{public(self.url)} sent nothing for {self._idle:g} s"
            raise ProviderError("transient", message) from None

    async def _pause(self) -> None:
        with suppress(pycurl.error):  # a transfer that has failed says so itself
            self._curl.pause(pycurl.PAUSE_RECV)
        await asyncio.sleep(self._pace)
        with suppress(pycurl.error):
            self._curl.pause(pycurl.PAUSE_CONT)
