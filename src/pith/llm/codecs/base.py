"""What a codec must provide, and the parts that all of them share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from msgspec import Struct

from pith.llm.draft import Draft
from pith.llm.handoff import Turn, is_plain
from pith.llm.model import Auth, CacheRetention, Compat, Model, Options
from pith.llm.sse import EventStream
from pith.types.errors import ProviderError
from pith.types.json import ANY
from pith.types.messages import Image, ThinkingLevel, ToolSpec
from pith.types.stream import StreamEvent

Json = dict[str, Any]
ANSWER_TOKENS = 1024  # kept free of thinking, where both share one limit
_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384}
# Known forms only: any other text may stand where a piece of the reply was.
_KEEP_ALIVE = rb'(?i)[\s"\[:]*((ping|pong|keep.?alive|heartbeat)\b[^{}]*|\d{4}-\d\d-\d\d[ T][\d:.+Z-]+)?'


class Request(Struct, frozen=True):
    """Everything about a request but its turns."""

    model_id: str
    prompt: str
    tools: list[Any]  # in wire form, and shared between requests
    has_calls: bool
    thinking: ThinkingLevel  # one that the model offers
    max_tokens: int  # fits the window
    cache: CacheRetention
    options: Options
    auth: Auth

    @property
    def cache_key(self) -> str | None:
        return None if self.cache == "none" else self.options.session_id or None

    def budget(self, defaults: dict[str, int] = _BUDGETS) -> int:
        """Tokens to think with. The levels above "high" share its budget."""
        level = self.thinking if self.thinking in defaults else "high"
        return (self.options.thinking_budgets or {}).get(level, defaults[level])


class Encoder(ABC):
    history_key = "messages"
    max_call_id = 64

    def __init__(self, model: Model, compat: Compat, chatgpt: bool) -> None:
        self.model = model
        self.compat = compat
        self.chatgpt = chatgpt

    @abstractmethod
    def url(self, base: str, request: Request) -> str: ...

    @abstractmethod
    def settings(self, request: Request) -> Json:
        """The body, less its history."""

    @abstractmethod
    def tool(self, tool: ToolSpec) -> Json: ...

    @abstractmethod
    def turn(self, turn: Turn, cache: CacheRetention) -> list[Json]:
        """A turn's entries in the history. `cache` is "none" except for the last turn."""

    def opening(self, request: Request) -> list[Json]:
        """The entries that precede the first turn."""
        return []

    def adds_tools_in_place(self) -> bool:
        """Whether `turn` can declare a turn's `new_tools`."""
        return False

    def headers(self, request: Request) -> dict[str, str]:
        return {}

    def key_header(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def call_id(self, stored: str, native: bool) -> str | None:
        """The form of a stored id that the receiver takes, if there is one."""
        call_id = stored.partition("|")[0]  # the rest names an item of the Responses API
        if self.compat.requires_short_tool_ids:
            return call_id if len(call_id) == 9 and call_id.isascii() and call_id.isalnum() else None
        return call_id if len(call_id) <= self.max_call_id and is_plain(call_id) else None

    def address(self, request: Request) -> tuple[str, dict[str, str]]:
        auth = request.auth
        base, _, query = (auth.base_url or self.model.base_url).strip().partition("?")
        url = self.url(base.rstrip("/"), request)
        if query:
            url += ("&" if "?" in url else "?") + query
        headers = {"content-type": "application/json", **self.headers(request)}
        if auth.api_key:
            name = self.compat.key_header
            headers |= {name.lower(): auth.api_key} if name else self.key_header(auth.api_key.strip())
        return url, headers | {name.lower(): value for name, value in auth.headers.items()}

    def effort(self, level: ThinkingLevel) -> str:
        """The receiver's word for a thinking level."""
        return self.model.thinking_level_map.get(level) or ("none" if level == "off" else level)

    def affinity(self, request: Request, *names: str, default: bool = False) -> dict[str, str]:
        """Headers that steer a session's requests to the machine that has its cache."""
        if not (request.cache_key and choose(self.compat.send_session_affinity_headers, default)):
            return {}
        if self.compat.session_affinity_format == "openrouter":
            names = ("x-session-id",)
        elif self.compat.session_affinity_format == "openai-nosession":
            names = tuple(name for name in names if not name.startswith("session"))
        return dict.fromkeys(names, request.cache_key)

    def sampling(self, request: Request) -> Json:
        """The extra fields that OpenAI-compatible servers take."""
        by_level = self.model.sampling_params_by_thinking_level.get(request.thinking, {})
        allowed = request.options.temperature is not None and self.compat.supports_temperature is not False
        asked = {"temperature": request.options.temperature} if allowed else {}
        return self.model.sampling_params | by_level | asked


class Framing(Protocol):
    def feed(self, chunk: bytes) -> Iterable[bytes]: ...

    def close(self) -> Iterable[bytes]: ...


class Decoder(ABC):
    """Bytes in, stream events out. The message builds up in `draft`."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.framing: Framing = EventStream()
        self.started = False  # an event has come
        self.done = False  # no more will

    @abstractmethod
    def event(self, event: Json) -> None: ...

    @abstractmethod
    def cut_short(self, reason: str) -> bool:
        """At the stream's end: whether the output limit stopped the reply. Raises if it failed."""

    def may_omit_reason(self) -> bool:
        return False

    def sentinel(self) -> None:  # noqa: B027
        """`[DONE]` has come, which gateways add to any API."""

    def feed(self, chunk: bytes) -> Iterator[StreamEvent]:
        return self._read(self.framing.feed(chunk))

    def close(self) -> Iterator[StreamEvent]:
        yield from self._read(self.framing.close())
        reason = self.draft.raw_stop_reason
        if reason is None and not self.may_omit_reason():
            raise ProviderError("transient", "The stream ended before the reply did")
        self.draft.finish(self.cut_short(reason or ""))
        yield from self.draft.events

    def _read(self, payloads: Iterable[bytes]) -> Iterator[StreamEvent]:
        events = self.draft.events
        for payload in payloads:
            if self.done:
                return
            self.started = True
            try:
                if payload.startswith(b"[DONE]"):
                    self.sentinel()
                else:
                    self.event(_parse(payload))
            except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
                if re.fullmatch(_KEEP_ALIVE, payload):
                    continue
                sample = payload[:120].decode(errors="replace")
                raise ProviderError("transient", f"The stream has a malformed event: {sample!r}") from None
            yield from events
            events.clear()


def _parse(payload: bytes) -> Any:
    try:
        return ANY.decode(payload)
    except ValueError:
        import json

        # Unlike msgspec, this keeps half of a surrogate pair for the next delta to complete.
        return json.loads(payload.decode(errors="replace"), strict=False)


def failure(details: Any) -> ProviderError:
    from pith.llm.errors import from_event

    return from_event(details)


def stopped(reason: str, explanation: object = None, *, passing: bool = False) -> ProviderError:
    why = " ".join(str(explanation or "")[:300].split())
    return ProviderError(
        "transient" if passing else "invalid", f"The reply was stopped ({reason}) {why}".strip()
    )


def choose(setting: bool | None, default: bool) -> bool:
    return default if setting is None else setting


def present(**fields: Any) -> Json:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


def cache_control(cache: CacheRetention, long_allowed: bool) -> Json:
    """The field to merge into a block that ends a cached prefix, in Anthropic's convention."""
    if cache == "none":
        return {}
    ttl = "1h" if cache == "long" and long_allowed else None
    return {"cache_control": present(type="ephemeral", ttl=ttl)}


def billed(usage: Json) -> float | None:
    """What OpenRouter charged, and with the user's own upstream key what that vendor did."""
    cost = usage.get("cost")
    if not isinstance(cost, int | float):
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
    return float(cost + upstream if usage.get("is_byok") else cost)
