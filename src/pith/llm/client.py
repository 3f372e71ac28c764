"""Sends a conversation to a model and streams its reply."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Self

from pith.llm import codecs
from pith.llm.addresses import public
from pith.llm.codecs.base import Request
from pith.llm.draft import Draft
from pith.llm.model import Auth, Model, Options
from pith.llm.response import Response
from pith.llm.transcript import Transcript
from pith.llm.transport import Transport
from pith.types.errors import ProviderError
from pith.types.messages import AssistantMessage, Message
from pith.types.stream import StreamEvent
from pith.types.usage import Usage

Authenticate = Callable[[Model], Awaitable[Auth]]
_KEPT_TRANSCRIPTS = 8
_MAX_ERROR_BODY = 64 << 10
_SHORTEST_SECRET = 12  # a shorter key is a placeholder such as "ollama"


class Client:
    """Holds the connections. It never retries: a `ProviderError` says whether that is worth it."""

    def __init__(
        self,
        authenticate: Authenticate | None = None,
        *,
        idle_timeout: float | None = 300.0,
        proxy: str | None = None,
    ) -> None:
        if authenticate is None:
            from pith.llm.providers import Providers

            authenticate = Providers().authenticate
        self.authenticate: Authenticate = authenticate
        self.transport = Transport(proxy=proxy, idle_timeout=idle_timeout)
        self._transcripts: dict[str | None, Transcript] = {}  # by session, least recently used first

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._transcripts.clear()
        await self.transport.close()

    def stream(self, model: Model, messages: Sequence[Message], options: Options | None = None) -> "Reply":
        """The request is sent when iteration over the reply begins."""
        return Reply(self, model, list(messages), options or Options())

    async def complete(
        self, model: Model, messages: Sequence[Message], options: Options | None = None
    ) -> AssistantMessage:
        """The whole reply, for callers with no use for its events."""
        async with self.stream(model, messages, options) as reply:
            async for _ in reply:
                pass
        return reply.message()

    def encode(
        self,
        model: Model,
        messages: Sequence[Message],
        options: Options | None = None,
        auth: Auth | None = None,
    ) -> bytes:
        """The body that `stream` would send. `auth` matters only for a deployment name or ChatGPT."""
        return self._prepare(model, messages, options or Options(), auth or Auth())[2]

    def _prepare(
        self, model: Model, messages: Sequence[Message], options: Options, auth: Auth
    ) -> tuple[Transcript, Request, bytes]:
        transcript = self._transcripts.pop(options.session_id, None)
        if transcript is None or transcript.model != model or transcript.encoder.chatgpt != auth.chatgpt:
            transcript = Transcript(model, codecs.encoder(model, chatgpt=auth.chatgpt))
        self._transcripts[options.session_id] = transcript
        if len(self._transcripts) > _KEPT_TRANSCRIPTS:
            del self._transcripts[next(iter(self._transcripts))]
        return transcript, *transcript.request(messages, options, auth)

    async def _open(
        self, model: Model, messages: Sequence[Message], options: Options, auth: Auth
    ) -> Response:
        transcript, request, body = self._prepare(model, messages, options, auth)
        limits = model.input_limits
        if (most := limits.max_request_bytes) and len(body) > most:
            message = f"The request has {len(body):,} bytes, and {model.key} takes {most:,}"
            raise ProviderError("overflow", message, status=413)
        if (most := limits.images.max_per_request) and transcript.images > most:
            message = f"The request has {transcript.images} images, and {model.key} takes {most}"
            raise ProviderError("overflow", message, status=413)
        url, headers = transcript.encoder.address(request)
        return await self.transport.open(url, headers, body, auth.aws)


class Reply:
    """An async iterator of stream events, which raises `ProviderError`. Leaving `async with` aborts it."""

    def __init__(self, client: Client, model: Model, messages: list[Message], options: Options) -> None:
        self._draft = Draft(model)
        self._events = self._receive(client, messages, options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._events.aclose()

    def __aiter__(self) -> AsyncGenerator[StreamEvent, None]:
        return self._events

    @property
    def usage(self) -> Usage:
        return self._draft.usage

    def message(self) -> AssistantMessage:
        """What has arrived so far. Its `stop_reason` is "pending" unless the reply ended well."""
        return self._draft.message()

    async def _receive(
        self, client: Client, messages: list[Message], options: Options
    ) -> AsyncGenerator[StreamEvent, None]:
        model = self._draft.model
        auth = await client.authenticate(model)
        try:
            with await client._open(model, messages, options, auth) as response:
                decoder = codecs.decoder(self._draft)
                prelude = b""  # whatever precedes the first event: it may be an error page
                async for chunk in response:
                    if response.status < 300:
                        for event in decoder.feed(chunk):
                            yield event
                    if decoder.done:
                        response.lingers = True
                        break
                    if not decoder.started:
                        prelude += chunk[: _MAX_ERROR_BODY - len(prelude)]
                        if response.status >= 300 and len(prelude) == _MAX_ERROR_BODY:
                            break
                if response.status >= 300 or not (decoder.started or prelude.startswith(b"data:")):
                    from pith.llm.errors import from_response

                    raise from_response(response.status, response.headers, prelude, public(response.url))
            for event in decoder.close():
                yield event
        except ProviderError as error:
            message = str(error)
            if auth.api_key and len(auth.api_key) >= _SHORTEST_SECRET:
                message = message.replace(auth.api_key, "[key]")
            error.args = (f"{model.provider}: {message}",)
            raise
