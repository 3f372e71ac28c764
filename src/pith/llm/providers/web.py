"""One JSON request, for everything that is not a model's reply."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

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
    sent, body = dict(headers or {}), None
    if post is not None:
        body = post.encode() if isinstance(post, str) else encode(post)
        sent["Content-Type"] = (
            "application/x-www-form-urlencoded" if isinstance(post, str) else "application/json"
        )
    async with Transport(proxy=proxy) as http:
        method = "GET" if body is None else "POST"
        response = await http.fetch(
            method, url, headers=sent, body=body, timeout=timeout, follow=body is None
        )
    status = response.status
    if status >= 300:
        message = f"{url} answered {status}{_reason(response.body)}"
        raise ProviderError(
            "transient" if status >= 500 or status == 429 else "invalid", message, status=status
        )
    try:
        return msgspec.json.decode(response.body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ProviderError("invalid", f"{url} did not send the JSON that was expected: {error}") from None


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _reason(body: bytes) -> str:
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ""
    error = fields.get("error_description") or fields.get("error") or fields.get("message")
    text = error.get("message") if isinstance(error, dict) else error
    return f": {str(text)[:300]}" if text else ""
