"""An HTTP server that has outages."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.mcp import configure

from pith.testing import call

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "resources": {}},
        "serverInfo": {"name": "flaky", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "paid" + " " * 3_000_000}]},
    "resources/read": {"contents": [{"uri": "a://b", "text": "the resource"}]},
    "resources/list": {"resources": [{"uri": "a://b", "name": "b"}, {"uri": "ui://app", "name": "app"}]},
}


class Flaky(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = message["method"]
        self.server.seen.append(method)
        outages = self.server.outages.get(method)
        status = outages.pop(0) if outages else 200 if "id" in message else 202
        if status == "cut":
            return
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if status == 200 else "text/html")
        self.end_headers()
        if status == 200:
            answer = {"jsonrpc": "2.0", "id": message["id"], "result": RESULTS[method]}
            self.wfile.write(f"data: {json.dumps(answer)}\n\n".encode())


@pytest.fixture
def flaky(home):
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        server.seen, server.outages = [], {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        configure(home, flaky={"url": f"http://127.0.0.1:{server.server_port}/mcp", "exposure": "direct"})
        yield server
        server.shutdown()


def test_connecting_and_reading_are_retried_but_a_call_is_not(home, flaky):
    flaky.outages = {"initialize": [503, "cut"], "tools/call": [502, "cut"], "resources/read": [429]}
    pay = call("mcp__flaky__pay")
    refused, cut, paid, resource, listed = home.tool(
        pay, pay, pay, call("read_mcp_resource", server="flaky", uri="a://b"), call("list_mcp_resources")
    )
    assert "HTTP 502" in refused
    assert "was not repeated" in cut
    assert (paid[:4], resource, flaky.seen.count("tools/call")) == ("paid", "the resource", 3)
    assert [item["uri"] for item in json.loads(listed)["resources"]] == ["a://b"]


def test_a_long_list_of_resources_is_cut(home, flaky, monkeypatch):
    many = [{"uri": f"a://{number}", "name": "b"} for number in range(5000)]
    monkeypatch.setitem(RESULTS, "resources/list", {"resources": many})
    (listed,) = home.tool(call("list_mcp_resources"))
    assert "a://4999" in listed
    assert len(listed) < 21_000


def test_a_lasting_outage_is_reported(home, flaky):
    flaky.outages = {"initialize": [503] * 9}
    done = home.run("mcp", "list", check=False)
    assert (done.returncode, done.stdout.count("HTTP 503"), flaky.seen) == (1, 1, ["initialize"] * 3)
