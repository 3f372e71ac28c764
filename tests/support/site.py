"""A small web site on loopback, standing in for a login service, a catalogue or a local model server."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


class Site:
    """`routes` maps "GET /path" to JSON, bytes, `(status, JSON)`, or a function of the request.

    A function may also return an iterator, whose items go out as server-sent events.
    """

    def __init__(self, routes=None):
        self.routes = routes or {}
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def seen(self, route):
        return [request for request in self.requests if request.route == route]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def says(text):
    """A route that answers as a chat-completions server does."""
    return lambda request: iter([{"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}])


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        site, target = self.server.site, urlsplit(self.path)
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = SimpleNamespace(
            route=f"{self.command} {target.path}",
            query=dict(parse_qsl(target.query)),
            headers=self.headers,
            body=json.loads(text) if text.startswith("{") else dict(parse_qsl(text)),
        )
        site.requests.append(request)
        reply = site.routes.get(request.route, (404, {"error": "not found"}))
        reply = reply(request) if callable(reply) else reply
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        streams = isinstance(reply, Iterator)
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.end_headers()
            if streams:
                for event in reply:
                    self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            else:
                self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass
