"""Sends HTTP requests through libcurl, driven by asyncio, over one pool of connections."""

import asyncio
import os
from collections.abc import Mapping
from typing import Self

import pycurl

from pith.llm.addresses import proxy_for, public
from pith.llm.model import AwsCredentials
from pith.llm.response import Response
from pith.types.errors import ProviderError
from pith.types.version import VERSION

Headers = Mapping[str, str]
_MAX_REDIRECTS = 5
_CONNECT_TIMEOUT_MS = 30_000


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

    async def open(
        self, url: str, headers: Headers, body: bytes | None = None, aws: AwsCredentials | None = None
    ) -> Response:
        """POST `body`, or GET without one. Use the response in `with`. Failures raise `ProviderError`.

        A redirect within the origin repeats the request. One to another origin is followed only for
        a GET, and without its headers.
        """
        for _ in range(_MAX_REDIRECTS + 1):
            self._multi = self._multi or pycurl.AsyncCurlMulti()
            curl = self._request(url, headers, body, aws)
            response = Response(url, curl, self._multi, self.idle_timeout, self.pace)
            await response.read_head()
            statuses = (301, 302, 303, 307, 308) if body is None else (307, 308)
            target, same_origin = _redirect(response, statuses)
            if not target or not (same_origin or body is None):
                return response
            if not same_origin:
                headers, aws = {}, None
            url = target
            response.abort()
            await asyncio.sleep(0)  # lets libcurl drop the old transfer before the next begins
        raise ProviderError("invalid", f"{public(url)} redirects in a loop")

    def _request(
        self, url: str, given: Headers, body: bytes | None, aws: AwsCredentials | None
    ) -> pycurl.Curl:
        headers = {"expect": ""}  # or libcurl waits for leave to send a large body
        headers.update((name.lower(), value.strip()) for name, value in given.items())
        curl = pycurl.Curl()
        if aws:
            curl.setopt(pycurl.AWS_SIGV4, f"aws:amz:{aws.region}:bedrock".encode())
            curl.setopt(pycurl.USERNAME, aws.access_key.encode())
            curl.setopt(pycurl.PASSWORD, aws.secret_key.encode())
            if aws.session_token:
                headers["x-amz-security-token"] = aws.session_token
        for name, value in headers.items():
            if not (name + value).isprintable():
                raise ProviderError("invalid", f"The {name!r} header holds a line break or control character")
        # libcurl would guess a missing scheme to be http, and send the key in the clear.
        if not (url.isprintable() and url.lower().startswith(("http://", "https://"))):
            raise ProviderError("invalid", f"{public(url)!r} is not an http:// or https:// address")
        curl.setopt(pycurl.URL, url.encode())
        curl.setopt(pycurl.HTTPHEADER, [f"{name}: {value}".encode() for name, value in headers.items()])
        if body is not None:
            curl.setopt(pycurl.POSTFIELDS, body)
        curl.setopt(pycurl.USERAGENT, f"pith/{VERSION}")
        curl.setopt(pycurl.ACCEPT_ENCODING, "")
        curl.setopt(pycurl.CONNECTTIMEOUT_MS, _CONNECT_TIMEOUT_MS)
        curl.setopt(pycurl.TCP_KEEPALIVE, 1)
        curl.setopt(pycurl.NOSIGNAL, 1)
        curl.setopt(pycurl.PROXY, os.fsencode(proxy_for(url, self.proxy)))  # libcurl applies NO_PROXY
        if bundle := os.environ.get("SSL_CERT_FILE"):
            curl.setopt(pycurl.CAINFO, os.fsencode(bundle))
            curl.setopt(pycurl.PROXY_CAINFO, os.fsencode(bundle))
        if folder := os.environ.get("SSL_CERT_DIR"):
            curl.setopt(pycurl.CAPATH, os.fsencode(folder))
        return curl


def _redirect(response: Response, statuses: tuple[int, ...]) -> tuple[str | None, bool]:
    """Where a response with one of these statuses points, and whether that is within its origin."""
    if response.status not in statuses or "location" not in response.headers:
        return None, False
    from urllib.parse import urljoin, urlsplit

    try:
        target = urljoin(response.url, response.headers["location"])
        return target, urlsplit(target)[:2] == urlsplit(response.url)[:2]
    except ValueError:
        return None, False
