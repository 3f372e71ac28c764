"""JSON requests, for everything that is not a model's reply."""

import asyncio
from collections.abc import Mapping
from typing import TypeVar

import msgspec

from pith.llm.addresses import public
from pith.llm.errors import from_response
from pith.llm.transport import Transport
from pith.types.errors import ProviderError
from pith.types.json import encode

T = TypeVar("T")


async def fetch_json(
    url: str,
    kind: type[T],
    *,
    post: object = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 20.0,
    proxy: str | None = None,
) -> T:
    """GET, or POST `post`: a string as a form, anything else as JSON."""
    sent, body, where = dict(headers or {}), None, public(url)
    if isinstance(post, str):
        body, sent["Content-Type"] = post.encode(), "application/x-www-form-urlencoded"
    elif post is not None:
        body, sent["Content-Type"] = encode(post), "application/json"
    try:
        async with Transport(proxy=proxy) as http, asyncio.timeout(timeout):
            with await http.open(url, sent, body) as response:
                answer = b"".join([chunk async for chunk in response])
    except TimeoutError:
        raise ProviderError("transient", f"{where} did not answer in {timeout:g} s") from None
    if response.status >= 300:
        error = from_response(response.status, response.headers, answer, where)
        error.args = (str(error) if where in str(error) else f"{where} answered {error}",)
        raise error
    try:
        return msgspec.json.decode(answer, type=kind)
    except (ValueError, RecursionError) as why:
        raise ProviderError("invalid", f"{where} did not send the JSON that was expected: {why}") from None


class Server(msgspec.Struct, frozen=True):
    """A JSON API under one address, with its bearer key."""

    root: str
    key: str | None
    proxy: str | None
    timeout: float = 20.0

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    async def ask(self, path: str, kind: type[T], post: object = None) -> T:
        url = self.root + path
        return await fetch_json(
            url, kind, post=post, headers=self.headers, timeout=self.timeout, proxy=self.proxy
        )

    async def ask_or(self, path: str, fallback: T, post: object = None) -> T:
        """For details that an older version of the server lacks."""
        try:
            return await self.ask(path, type(fallback), post)
        except ProviderError:
            return fallback
