"""HTTP on libcurl, driven by asyncio: one pool of connections, and bodies that stream."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Mapping
from typing import Self

import pycurl

from pith.llm.model import AwsCredentials
from pith.types.errors import ProviderError
from pith.types.version import VERSION

MAX_BODY = 256 << 20
_MAX_REDIRECTS = 5
_CONNECT_TIMEOUT_MS = 30_000
_LINGER_SECONDS = 1.0
_TRICKLE_READS, _TRICKLE_BYTES = 10, 8192
_HINTS = {
    pycurl.E_UNSUPPORTED_PROTOCOL: "Check the address: that is not an HTTP server.",
    pycurl.E_URL_MALFORMAT: "Check the address.",
    pycurl.E_SSL_CACERT: "To trust another authority, set SSL_CERT_FILE.",
    pycurl.E_SSL_CACERT_BADFILE: "Check SSL_CERT_FILE.",
}


class Transport:
    """`proxy` replaces the environment's, and "" means none. An `idle_timeout` of 0 or None waits forever."""

    def __init__(self, *, proxy: str | None = None, idle_timeout: float | None = 300.0) -> None:
        self.proxy = proxy
        self.idle_timeout = idle_timeout
        self.pace = 0.0  # seconds for which a quick trickle of a body is left to gather, to save wake-ups
        self._multi: pycurl.AsyncCurlMulti | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        multi, self._multi = self._multi, None
        if multi:
            await multi.aclose()

    def open(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        follow: bool = False,
        aws: AwsCredentials | None = None,
    ) -> "Response":
        """A request to enter with `async with`. Network failures raise `ProviderError`.

        With `follow`, a redirect within the origin repeats the request. One to another origin is
        followed only for a GET, and without its headers.
        """
        return Response(self, method, url, headers or {}, body, follow, aws)

    async def fetch(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        timeout: float | None = None,
        follow: bool = False,
    ) -> "Response":
        """Make a request and read all of its `body`, within `timeout` seconds."""
        try:
            async with (
                asyncio.timeout(timeout),
                self.open(method, url, headers=headers, body=body, follow=follow) as response,
            ):
                response.body = b"".join([chunk async for chunk in response])
        except TimeoutError:
            raise ProviderError("transient", f"{public(url)} did not answer in {timeout:g} s") from None
        return response

    def _start(self, curl: pycurl.Curl, url: str) -> "asyncio.Future[pycurl.Curl]":
        curl.setopt(pycurl.PROXY, os.fsencode(self._proxy_for(url)))  # libcurl applies NO_PROXY
        if bundle := os.environ.get("SSL_CERT_FILE"):
            curl.setopt(pycurl.CAINFO, os.fsencode(bundle))
            curl.setopt(pycurl.PROXY_CAINFO, os.fsencode(bundle))
        if folder := os.environ.get("SSL_CERT_DIR"):
            curl.setopt(pycurl.CAPATH, os.fsencode(folder))
        self._multi = self._multi or pycurl.AsyncCurlMulti()
        return self._multi.add_handle(curl)

    def _proxy_for(self, url: str) -> str:
        proxy = self.proxy
        if proxy is None:  # libcurl would look these up too, but for HTTP_PROXY
            own = "https_proxy" if url.lower().startswith("https:") else "http_proxy"
            proxy = next(filter(None, map(os.environ.get, (own, own.upper(), "all_proxy", "ALL_PROXY"))), "")
        # A proxy on another machine cannot reach a server on this one.
        return "" if proxy and _is_loopback(url) and not _is_loopback(proxy) else proxy


class Response:
    """Once entered it has `status` and lower-cased `headers`, and iterates over its body's chunks."""

    _transfer: "asyncio.Future[pycurl.Curl]"

    def __init__(
        self,
        transport: Transport,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        follow: bool,
        aws: AwsCredentials | None,
    ) -> None:
        self.url = url
        self.status = 0
        self.headers: dict[str, str] = {}
        self.body = b""
        self._transport = transport
        self._method, self._sent_headers, self._sent_body = method, headers, body
        self._follow, self._aws = follow, aws
        self._chunks: list[bytes] = []
        self._received = self._quick_reads = 0
        self._connected = self._has_headers = self._lingers = False
        self._activity = asyncio.Event()

    async def __aenter__(self) -> Self:
        for _ in range(_MAX_REDIRECTS + 1):
            self._send()
            try:
                while not self._has_headers:
                    if not await self._wait():
                        raise ProviderError("transient", f"{public(self.url)} closed the connection")
            except BaseException:
                self._transfer.cancel()
                raise
            if not (self._follow and self._redirect()):
                self._sent_body = None
                return self
            self._transfer.cancel()
            await asyncio.sleep(0)  # lets libcurl drop the old transfer before the next begins
        raise ProviderError("invalid", f"{public(self.url)} redirects in a loop")

    async def __aexit__(self, *exception: object) -> None:
        if self._lingers and not self._transfer.done():
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._transfer.cancel)
        else:
            self._transfer.cancel()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        pace = self._transport.pace
        if self._quick_reads > _TRICKLE_READS and not (self._chunks or self._transfer.done()):
            await self._pause(pace)
        began = time.monotonic()
        while not self._chunks:
            if not await self._wait():
                raise StopAsyncIteration
        if self._received > MAX_BODY:
            raise ProviderError("invalid", f"{public(self.url)} sent more than {MAX_BODY >> 20} MB")
        chunk = b"".join(self._chunks)
        self._chunks.clear()
        trickles = len(chunk) < _TRICKLE_BYTES and time.monotonic() - began < pace / 2
        self._quick_reads = self._quick_reads + 1 if trickles else 0
        return chunk

    def linger(self) -> None:
        """The reader has all it needs. Let the body end unread, so that the connection can be used again."""
        self._lingers = True

    def _send(self) -> None:
        self._chunks.clear()
        self._connected = self._has_headers = False
        headers = {"expect": ""}  # or libcurl waits for leave to send a large body
        headers.update((name.lower(), value.strip()) for name, value in self._sent_headers.items())
        curl = self._curl = pycurl.Curl()
        if self._aws:
            curl.setopt(pycurl.AWS_SIGV4, f"aws:amz:{self._aws.region}:bedrock".encode())
            curl.setopt(pycurl.USERNAME, self._aws.access_key.encode())
            curl.setopt(pycurl.PASSWORD, self._aws.secret_key.encode())
            if self._aws.session_token:
                headers["x-amz-security-token"] = self._aws.session_token
        for name, value in headers.items():
            if not (name + value).isprintable():
                raise ProviderError("invalid", f"The {name!r} header holds a line break or control character")
        # libcurl would guess a missing scheme to be http, and send the key in the clear.
        if not (self.url.isprintable() and self.url.lower().startswith(("http://", "https://"))):
            raise ProviderError("invalid", f"{public(self.url)!r} is not an http:// or https:// address")
        curl.setopt(pycurl.URL, self.url.encode())
        curl.setopt(pycurl.HTTPHEADER, [f"{name}: {value}".encode() for name, value in headers.items()])
        if self._sent_body is not None or self._method == "POST":
            curl.setopt(pycurl.POSTFIELDS, self._sent_body or b"")
        if self._method != "POST":
            curl.setopt(pycurl.CUSTOMREQUEST, self._method)
        curl.setopt(pycurl.USERAGENT, f"pith/{VERSION}")
        curl.setopt(pycurl.ACCEPT_ENCODING, "")
        curl.setopt(pycurl.CONNECTTIMEOUT_MS, _CONNECT_TIMEOUT_MS)
        curl.setopt(pycurl.TCP_KEEPALIVE, 1)
        curl.setopt(pycurl.NOSIGNAL, 1)
        curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_chunk)

        def on_end(transfer: "asyncio.Future[pycurl.Curl]") -> None:
            if not transfer.cancelled():
                transfer.exception()  # nobody may be left to ask for it
            curl.close()  # frees the request's body now, not at the next garbage collection
            self._activity.set()

        self._transfer = self._transport._start(curl, self.url)
        self._transfer.add_done_callback(on_end)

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
            self._has_headers = True
            self._activity.set()

    def _on_chunk(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._received += len(chunk)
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
        seconds = self._transport.idle_timeout or None
        try:
            async with asyncio.timeout(seconds):
                return await self._activity.wait()
        except TimeoutError:
            raise ProviderError("transient", f"{public(self.url)} sent nothing for {seconds:g} s") from None

    async def _pause(self, seconds: float) -> None:
        with contextlib.suppress(pycurl.error):  # a transfer that has failed says so itself
            self._curl.pause(pycurl.PAUSE_RECV)
        await asyncio.sleep(seconds)
        with contextlib.suppress(pycurl.error):
            self._curl.pause(pycurl.PAUSE_CONT)

    def _redirect(self) -> bool:
        """Point the request at where the response redirects it, if it may go there."""
        statuses = (301, 302, 303, 307, 308) if self._method == "GET" else (307, 308)
        if self.status not in statuses or "location" not in self.headers:
            return False
        from urllib.parse import urljoin, urlsplit

        try:
            target = urljoin(self.url, self.headers["location"])
        except ValueError:
            return False
        if urlsplit(target)[:2] != urlsplit(self.url)[:2]:
            if self._method != "GET":
                return False
            self._sent_headers, self._aws = {}, None
        self.url = target
        return True


def _is_loopback(url: str) -> bool:
    return bool(re.match(r"(?i)(\w+://)?([^/@]*@)?(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)", url))


def public(url: str) -> str:
    """An address without the parts that can hold a secret: its password and its query."""
    scheme, slashes, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return scheme + slashes + host.rpartition("@")[2] + slash + path
