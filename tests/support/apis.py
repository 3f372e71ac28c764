"""A loopback server that speaks any of the five wire APIs, with the steps of `pith.testing`."""

import contextlib
import io
import json
import os
import struct
import threading
import time
import zlib
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from pith.llm import Auth, Client, Model
from pith.testing import Failure, Request
from pith.testing.script import as_reply, chunks
from pith.types.json import ANY, encode

COMPLETIONS, RESPONSES, ANTHROPIC = "openai-completions", "openai-responses", "anthropic-messages"
GOOGLE, BEDROCK = "google-generative-ai", "bedrock-converse-stream"
MODEL_IDS = {
    COMPLETIONS: "chat-model",
    RESPONSES: "gpt-5",
    ANTHROPIC: "claude-sonnet-4-5",
    GOOGLE: "gemini-3-flash",
    BEDROCK: "us.anthropic.claude-sonnet-4-5-v1:0",
}
APIS = list(MODEL_IDS)
_PATHS = {COMPLETIONS: "/v1", RESPONSES: "/v1", GOOGLE: "/v1beta"}


class Raw(NamedTuple):
    """A step that is sent as it is. With `hang`, the response is never ended."""

    body: bytes
    status: int = 200
    headers: dict = {}
    hang: bool = False


def model_for(api, **fields):
    defaults = {"id": MODEL_IDS.get(api, "model"), "provider": api, "base_url": "http://127.0.0.1:9"}
    return Model(api=api, **defaults | {"reasoning": True, "input": ["text", "image"]} | fields)


def client(auth=None, **options):
    async def authenticate(model):
        return auth or Auth("test-key")

    return Client(authenticate, **options)


def body_for(model, messages, options=None, auth=None):
    return ANY.decode(client().encode(model, messages, options, auth))


def png(colour):
    from PIL import Image

    data = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(data, "PNG")
    return data.getvalue()


class ApiServer:
    """Each request gets the next step, and after the last, `otherwise`.

    Put `provider` in models.json, or pass `model()` to a client. A request also has `path` and `port`.
    """

    def __init__(self, api, *steps, otherwise=None, tls=None, **model):
        self.api = api
        self.steps = deque(steps)
        self.otherwise = otherwise or Failure(400, "The script has no step left")
        self.entry = {"id": MODEL_IDS[api], "reasoning": True, "input": ["text", "image"], **model}
        self.requests = []
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + _PATHS.get(api, "")
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def provider(self):
        return {"baseUrl": self.url, "api": self.api, "apiKey": "test-key", "models": [self.entry]}

    def model(self, **fields):
        return model_for(self.api, **{"base_url": self.url} | fields)

    def script(self, *steps):
        self.steps.extend(steps)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        owner = self.server.owner
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            raw, {name.lower(): value for name, value in self.headers.items()}, time.monotonic()
        )
        request.path, request.port = self.path, self.client_address[1]
        owner.requests.append(request)
        step = owner.steps.popleft() if owner.steps else owner.otherwise
        while callable(step):
            step = step(request)
        cut = False
        if not isinstance(step, Raw):
            step = as_reply(step, request)
            if isinstance(step, Failure):
                body = {"error": {"message": step.body}} if isinstance(step.body, str) else step.body
                step = Raw(encode(body), step.status, {"Content-Type": "application/json", **step.headers})
            else:
                cut, step = step.cut, Raw(stream(owner.api, step, request), hang=step.hang)
        self.send_response(step.status)
        length = len(step.body) + (cut or step.hang)
        for name, value in {
            "Content-Type": "text/event-stream",
            "Content-Length": length,
            **step.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(step.body)
        if step.hang:
            owner.closed.wait()
        self.close_connection = cut or step.hang

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


def sse(*events):
    def one(event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()

    return b"".join(map(one, events))


def frame(kind, body, message_type="event", headers=None):
    """One frame of Amazon's event stream."""
    fields = {
        f":{message_type}-type": kind,
        ":content-type": "application/json",
        ":message-type": message_type,
    }
    headers = headers or b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    payload = json.dumps(body).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def stream(api, reply, request=None):
    """The bytes in which an API sends a `Reply`."""
    request = request or Request(b"", {}, 0)
    serial, whole = os.urandom(4).hex(), not (reply.cut or reply.hang)
    if api == COMPLETIONS:
        return sse(*chunks(reply, request, serial), *["[DONE]"] * whole)

    def pieces(text):
        size = reply.chunk or len(text) or 1
        return [text[start : start + size] for start in range(0, len(text), size)]

    texts = [("thinking", reply.thinking, ""), ("text", reply.text, "")]
    for call in reply.calls:
        texts.append(
            (
                "call",
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
                call.name,
            )
        )
    blocks = [
        (kind, pieces(text), name, f"{serial}{n}") for n, (kind, text, name) in enumerate(texts) if text
    ]
    usage = reply.usage or {"prompt_tokens": len(request.raw) // 4, "completion_tokens": 5}
    stop = "max_tokens" if reply.finish == "length" else "tool_use" if reply.calls else "end_turn"
    writer = {RESPONSES: _responses, ANTHROPIC: _anthropic, GOOGLE: _google, BEDROCK: _bedrock}[api]
    return b"".join(
        writer(blocks, stop if whole else None, usage["prompt_tokens"], usage["completion_tokens"])
    )


def _responses(blocks, stop, prompt, output):
    yield sse({"type": "response.created", "response": {"id": "resp_1"}})
    for index, (kind, pieces, name, serial) in enumerate(blocks):
        text = "".join(pieces)
        if kind == "thinking":
            event, item = "reasoning_summary_text", {"type": "reasoning", "id": f"rs_{serial}", "summary": []}
            done = {
                "summary": [{"type": "summary_text", "text": text}],
                "encrypted_content": f"sealed{serial}",
            }
        elif kind == "text":
            event, item = "output_text", {"type": "message", "id": f"msg_{serial}", "role": "assistant"}
            done = {"content": [{"type": "output_text", "text": text}]}
        else:
            event, done = "function_call_arguments", {"arguments": text}
            item = {"type": "function_call", "id": f"fc_{serial}", "call_id": f"call_{serial}", "name": name}
        place = {"output_index": index}
        yield sse({"type": "response.output_item.added", "item": item, **place})
        yield from (sse({"type": f"response.{event}.delta", "delta": piece, **place}) for piece in pieces)
        if stop:
            yield sse({"type": "response.output_item.done", "item": item | done, **place})
    if stop:
        status = "incomplete" if stop == "max_tokens" else "completed"
        response = {"status": status, "usage": {"input_tokens": prompt, "output_tokens": output}}
        if status == "incomplete":
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        yield sse({"type": f"response.{status}", "response": response})


def _anthropic(blocks, stop, prompt, output):
    yield sse({"type": "message_start", "message": {"id": "msg_1", "usage": {"input_tokens": prompt}}})
    for index, (kind, pieces, name, serial) in enumerate(blocks):
        block, deltas = {"type": kind, kind: ""}, [{"type": f"{kind}_delta", kind: piece} for piece in pieces]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": f"signed{serial}"})
        elif kind == "call":
            block = {"type": "tool_use", "id": f"toolu_{serial}", "name": name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield sse({"type": "content_block_start", "index": index, "content_block": block})
        yield from (sse({"type": "content_block_delta", "index": index, "delta": delta}) for delta in deltas)
        if stop:
            yield sse({"type": "content_block_stop", "index": index})
    if stop:
        yield sse(
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": output}}
        )
        yield sse({"type": "message_stop"})


def _google(blocks, stop, prompt, output):
    for kind, pieces, name, serial in blocks:
        parts = [{"text": piece, "thought": kind == "thinking"} for piece in pieces]
        if kind == "call":
            parts = []
            with contextlib.suppress(ValueError):  # Gemini sends a call whole or not at all
                call = {"name": name, "args": json.loads("".join(pieces))}
                parts = [{"functionCall": call, "thoughtSignature": f"signed_{serial}"}]
        yield from (sse({"candidates": [{"content": {"role": "model", "parts": [part]}}]}) for part in parts)
    if stop:
        usage = {"promptTokenCount": prompt, "candidatesTokenCount": output}
        reason = "MAX_TOKENS" if stop == "max_tokens" else "STOP"
        yield sse({"candidates": [{"finishReason": reason}], "usageMetadata": usage})


def _bedrock(blocks, stop, prompt, output):
    yield frame("messageStart", {"role": "assistant"})
    for index, (kind, pieces, name, serial) in enumerate(blocks):
        place, deltas = {"contentBlockIndex": index}, [{"text": piece} for piece in pieces]
        if kind == "thinking":
            deltas = [{"reasoningContent": delta} for delta in [*deltas, {"signature": f"signed{serial}"}]]
        elif kind == "call":
            start = {"toolUse": {"toolUseId": f"tooluse_{serial}", "name": name}}
            yield frame("contentBlockStart", {"start": start, **place})
            deltas = [{"toolUse": {"input": piece}} for piece in pieces]
        yield from (frame("contentBlockDelta", {"delta": delta, **place}) for delta in deltas)
        if stop:
            yield frame("contentBlockStop", place)
    if stop:
        yield frame("messageStop", {"stopReason": stop})
        yield frame("metadata", {"usage": {"inputTokens": prompt, "outputTokens": output}})
