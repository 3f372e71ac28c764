"""Turns whatever a provider says went wrong into a typed, one-line `ProviderError`."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pith.types.errors import ErrorKind, ProviderError
from pith.types.json import ANY, decode, encode

_MAX_MESSAGE = 600
_QUOTA = (
    r'insufficient_quota|usage_limit_(exceeded|reached)|"code":"?1308\b|credit balance is too low'
    r"|insufficient (balance|credits)|exceeded_current_quota|credit_balance_exhausted|spend_limit_exceeded"
    r"|billing_error"
)
_THROTTLED = r"throttlingexception|rate_limit_(error|exceeded)|resource_exhausted|too_many_requests"
_OVERFLOW = (
    r"context_length_exceeded|request_too_large|exceed_context_size_error|too_many_prompt_tokens"
    r"|prompt (is )?too long|exceeds the context window|input token count.{0,80}exceeds|input is too long"
    r"|input tokens exceeded|maximum prompt length|reduce the length|context length|exceeds the limit of"
    r"|exceeded model token limit|context window exceeds|range of input length|too many tokens"
    r"|exceed context limit|exceeds the available context size|context size has been exceeded"
    r"|maximum model length|`inputs` (tokens \+|must have less)|context_window_exceeded"
)
_AUTH = r"api[ _-]key[ _](not valid|invalid|expired)|(incorrect|invalid)[ _]api[ _]key|authentication_error"
# llama.cpp says 500 to these.
_PERMANENT = r"image input is not supported|requires --jinja|failed to load image|jinja exception"
_TRANSIENT = r"overloaded|tool_use_failed"
_INVALID = r"invalid_(request_error|prompt|encrypted|image)|validationexception|(not_found|permission)_error"
_ECHOES = ("input", "failed_generation")  # fields that quote the conversation, which can say anything


def from_response(status: int, headers: Mapping[str, str], body: bytes, url: str) -> ProviderError:
    """The error for a response that is not a stream. `url` is quoted where it may be the cause."""
    text = body.decode(errors="replace").strip()
    try:
        details = decode(body, ANY)
    except (ValueError, RecursionError):
        details = text
    hint = f"Check the base URL: the request went to {url}"
    if 300 <= status < 400:
        where = headers.get("location", "").partition("?")[0]
        return ProviderError("invalid", _line(f"{status}: redirected to {where}. {hint}"), status=status)
    if text.startswith("<"):
        title = re.search(r"(?i)<title>([^<]{1,100})</title>", text)
        details = f"an HTML page{f' ({title[1].strip()})' if title else ''}, not an API's answer. {hint}"
        if status < 300:
            return ProviderError("invalid", _line(f"{status}: {details}"), status=status)
    elif status < 300 and not (isinstance(details, dict) and details.get("error")):
        kind: ErrorKind = "invalid" if text.startswith(("{", "[")) else "transient"
        return ProviderError(kind, f"{status}: the answer is not an event stream. {hint}", status=status)
    elif status == 400 and not text and "cerebras" in url:
        details = "no reason given, which here means that the prompt is too long"
    elif status in (404, 405):
        details = f"{_message(details).rstrip('.') or 'not found'}. {hint}"
    return _classify(status if status >= 400 else None, headers, details)


def from_event(details: Any) -> ProviderError:
    """The error for a failure reported inside a stream."""
    inner = details.get("error") if isinstance(details, dict) else None
    inner = inner if isinstance(inner, dict) else details
    codes = [inner.get(key) for key in ("status_code", "code")] if isinstance(inner, dict) else []
    status = next((int(str(code)) for code in codes if re.fullmatch("[45][0-9][0-9]", str(code))), None)
    return _classify(status, {}, details)


def _classify(status: int | None, headers: Mapping[str, str], details: Any) -> ProviderError:
    details = _without_echoes(details)
    evidence = f"{headers.get('x-amzn-errortype', '')} {encode(details).decode()}".lower()
    kind = _kind(status, evidence)
    advice = headers.get("x-should-retry")
    if advice == "true" and kind == "invalid":
        kind = "transient"
    elif advice == "false" and kind in ("transient", "throttled"):
        kind = "invalid" if kind == "transient" else "quota"
    text = _line(_message(details)) or "the server gave no reason"
    wait = _retry_after(headers, evidence)
    return ProviderError(kind, f"{status}: {text}" if status else text, status=status, retry_after=wait)


def _without_echoes(details: Any, levels: int = 8) -> Any:
    if levels and isinstance(details, dict):
        return {key: _without_echoes(item, levels - 1) for key, item in details.items() if key not in _ECHOES}
    if levels and isinstance(details, list):
        return [_without_echoes(item, levels - 1) for item in details]
    return details


def _kind(status: int | None, evidence: str) -> ErrorKind:
    # The order matters: a throttling message can speak of quotas, or of too many tokens.
    if status == 402 or re.search(_QUOTA, evidence):
        return "quota"
    if status == 429 or (status != 413 and re.search(_THROTTLED, evidence)):
        return "throttled"
    if status == 413 or re.search(_OVERFLOW, evidence):
        return "overflow"
    if status in (401, 403) or re.search(_AUTH, evidence):
        return "auth"
    if re.search(_PERMANENT, evidence):
        return "invalid"
    if re.search(_TRANSIENT, evidence):
        return "transient"
    if status is None:
        return "invalid" if re.search(_INVALID, evidence) else "transient"
    return "transient" if status in (408, 409) or status >= 500 else "invalid"


def _message(details: Any, levels: int = 8) -> str:
    if not levels:
        return ""
    if isinstance(details, list):
        return "; ".join(_message(each, levels - 1) for each in details)
    if not isinstance(details, dict):
        return "" if details is None else str(details)
    keys = ("error_description", "error", "message", "Message", "detail")
    said = next(
        (_message(details[key], levels - 1) for key in keys if details.get(key)), encode(details).decode()
    )
    if isinstance(details.get("error"), str) and isinstance(details.get("message"), str):
        said = f"{said}: {details['message']}"
    metadata = details.get("metadata")  # where a gateway passes on what its upstream said
    return f"{said}: {metadata['raw']}" if isinstance(metadata, dict) and metadata.get("raw") else said


def _line(text: str) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * _MAX_MESSAGE]).split())
    return text if len(text) <= _MAX_MESSAGE else text[:_MAX_MESSAGE] + "…"


def _retry_after(headers: Mapping[str, str], evidence: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        with suppress(ValueError, OverflowError):
            if date := parsedate_tz(headers["retry-after"]):
                return max(0.0, mktime_tz(date) - time.time())
    # Google says it in a field. OpenAI and Azure say it in words, which is all that a stream has.
    delay = re.search(r'("retrydelay":"|try again in |retry after )(\d{1,12}(\.\d+)?) ?s', evidence)
    return float(delay[2]) if delay else None
