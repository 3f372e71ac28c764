"""A chat-completions server on loopback that answers from a script."""

import contextlib
import json
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TYPE_CHECKING, Any, Self

from pith.testing.script import Failure, Reply, Request, Step, as_reply, chunks

if TYPE_CHECKING:
    from pith.api import Agent

_BATCH_BYTES = 1 << 14


class ScriptedModel:
    """Each request gets the next step, and after the last, `otherwise`.

    A step is text, a `Call` or a list of them, a `Reply`, a `Failure`, or a function of the `Request`
    that returns one. `model` holds the model's fields as in models.json.
    """

    def __init__(self, *steps: Step, otherwise: Step | None = None, **model: Any) -> None:
        self.steps = deque(steps)
        self.otherwise = otherwise or Failure(400, "The script has no step left")
        self.model = {"id": "model", "input": ["text", "image"], **model}
        self.requests: list[Request] = []
        self.closed = threading.Event()
        self._server = _Server(self)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}/v1"

    @property
    def provider(self) -> dict[str, Any]:
        """Its entry under "providers" in models.json."""
        return {
            "baseUrl": self.url,
            "api": "openai-completions",
            "apiKey": "scripted",
            "models": [self.model],
        }

    def script(self, *steps: Step) -> None:
        self.steps.extend(steps)

    @contextlib.asynccontextmanager
    async def start(self, **options: Any) -> AsyncIterator["Agent"]:
        """`pith.start` on this model, by default in memory and without the user's configuration."""
        from pith.api import Extension
        from pith.sdk.start import start

        extension = Extension()
        extension.provider("scripted", self.provider)
        options["extensions"] = [extension, *options.get("extensions", ())]
        with tempfile.TemporaryDirectory() as empty:
            options.setdefault("agent_dir", empty)
            options.setdefault("in_memory", "session" not in options)
            async with start(f"scripted/{self.model['id']}", **options) as agent:
                yield agent

    def close(self) -> None:
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        model = self.server.model
        size = int(self.headers["Content-Length"])
        raw = self.rfile.read(size)
        if len(raw) < size:
            raise ConnectionError
        request = Request(
            raw, {name.lower(): value for name, value in self.headers.items()}, time.monotonic()
        )
        model.requests.append(request)
        try:
            step = model.steps.popleft()
        except IndexError:
            step = model.otherwise
        answer = as_reply(step, request)
        if isinstance(answer, Failure):
            self._fail(answer)
        else:
            self._stream(answer, request)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _fail(self, failure: Failure) -> None:
        body = {"error": {"message": failure.body}} if isinstance(failure.body, str) else failure.body
        data = json.dumps(body).encode()
        self._begin(
            failure.status,
            {"Content-Type": "application/json", "Content-Length": str(len(data)), **failure.headers},
        )
        self.wfile.write(data)

    def _stream(self, reply: Reply, request: Request) -> None:
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        pending = bytearray()
        for chunk in chunks(reply, request, os.urandom(4).hex()):
            pending += _frame(json.dumps(chunk))
            if reply.delay or len(pending) > _BATCH_BYTES:
                self.wfile.write(pending)
                pending.clear()
                time.sleep(reply.delay)
        finished = not (reply.cut or reply.hang)
        request.answered = time.monotonic()
        self.wfile.write(pending + (_frame("[DONE]") + b"0\r\n\r\n" if finished else b""))
        if reply.hang:
            self.server.model.closed.wait()
        self.close_connection = not finished

    def log_message(self, format: str, *arguments: Any) -> None:
        """Stay quiet."""


def _frame(data: str) -> bytes:
    event = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)
