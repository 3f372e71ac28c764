"""The client against servers on loopback."""

import asyncio
import contextlib
import gzip
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest
from msgspec.structs import replace
from support.apis import (
    ANTHROPIC,
    APIS,
    BEDROCK,
    COMPLETIONS,
    GOOGLE,
    RESPONSES,
    ApiServer,
    Raw,
    client,
    model_for,
    stream,
)
from support.outside import program

from pith.llm import Auth, AwsCredentials, Prices, ProviderError, TextDelta, Transport, UserMessage
from pith.llm.addresses import proxy_for
from pith.llm.providers import fetch_json
from pith.testing import Failure, Reply

HI = [UserMessage("hi")]


async def ask(model, auth=None, **options):
    async with client(auth, **options) as llm:
        return await llm.complete(model, HI)


async def failure(model, auth=None, **options):
    with pytest.raises(ProviderError) as caught:
        await ask(model, auth, **options)
    return caught.value


@pytest.mark.parametrize(
    ("api", "name", "path", "header"),
    [
        (COMPLETIONS, COMPLETIONS, "/v1/chat/completions", "authorization"),
        (RESPONSES, RESPONSES, "/v1/responses", "authorization"),
        (RESPONSES, "azure-openai-responses", "/v1/responses", "api-key"),
        (ANTHROPIC, ANTHROPIC, "/v1/messages", "x-api-key"),
        (GOOGLE, GOOGLE, "/v1beta/models/m:0:streamGenerateContent?alt=sse", "x-goog-api-key"),
        (BEDROCK, BEDROCK, "/model/m%3A0/converse-stream", "authorization"),
    ],
)
async def test_a_reply_with_its_cost_over_one_connection(api, name, path, header):
    reply = Reply("Hello", usage={"prompt_tokens": 1000, "completion_tokens": 100})
    with ApiServer(api, reply, reply) as server:
        model = server.model(id="m:0", cost=Prices(1, 10), base_url=server.url + "/")
        model = replace(model, api=name)
        async with client() as llm:
            await llm.complete(model, HI)
            message = await llm.complete(model, HI)
            assert server.requests[1].raw == llm.encode(model, HI)
    assert (message.text, message.usage.cost.total) == ("Hello", pytest.approx(0.002))
    first, second = server.requests
    assert (first.path, first.port) == (path, second.port)
    assert [key for key, value in first.headers.items() if "test-key" in value] == [header]
    assert first.headers["user-agent"].startswith("pith/")


async def test_credentials_can_bring_their_own_address():
    with ApiServer(RESPONSES, "ok") as server:
        auth = Auth(
            "k", {"Authorization": "Own"}, base_url=f"{server.origin}/x?api-version=1", model_id="deployed"
        )
        message = await ask(server.model(), auth)
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/x/responses?api-version=1", "deployed")
    assert (request.headers["authorization"], message.model) == ("Own", "gpt-5")


@pytest.mark.parametrize("api", APIS)
async def test_cancelling_keeps_the_partial_answer(api):
    with ApiServer(api, Reply("So far", hang=True), "Next") as server:
        async with client() as llm:
            reply = llm.stream(server.model(), HI)
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(None) as timeout, reply:
                    async for event in reply:
                        if isinstance(event, TextDelta):
                            timeout.reschedule(0)
            assert (reply.message().text, reply.message().stop_reason) == ("So far", "pending")
            assert (await llm.complete(server.model(), HI)).text == "Next"


async def test_stalls_and_dropped_connections_are_transient():
    with ApiServer(COMPLETIONS, Reply("a", hang=True), Reply("a", cut=True)) as server:
        stalled = await failure(server.model(), idle_timeout=0.2)
        dropped = await failure(server.model())
    refused = await failure(server.model())
    assert stalled.kind == dropped.kind == refused.kind == "transient"
    assert "sent nothing for 0.2 s" in str(stalled) and server.url in str(refused)


async def test_a_server_that_stays_open_after_the_reply_is_not_waited_for():
    with ApiServer(COMPLETIONS, Raw(stream(COMPLETIONS, Reply("ok")), hang=True)) as server:
        assert (await ask(server.model())).text == "ok"


@pytest.mark.parametrize("api", [COMPLETIONS, BEDROCK])
@pytest.mark.parametrize(("status", "kind"), [(200, "invalid"), (404, "invalid"), (502, "transient")])
async def test_an_html_page_gives_one_line(api, status, kind):
    page = b"<!doctype html>\n<title>Sign in</title>" + b"<p>\n" * 100_000
    with ApiServer(api, Raw(page, status)) as server:
        error = await failure(server.model())
    assert error.kind == kind
    assert f"{status}: an HTML page (Sign in)" in str(
        error
    ) and f"base URL: the request went to {server.url}" in str(error)
    assert "\n" not in str(error)


async def test_errors_do_not_repeat_secrets_or_control_codes():
    key = "sk-a-rather-long-secret"
    with ApiServer(COMPLETIONS, Failure(401, f"\x1b[2JBad key {key}"), Failure(404)) as server:
        assert str(await failure(server.model(), Auth(key))).endswith("401: [2JBad key [key]")
        address = server.url.replace("//", "//me:secret@") + "?key=secret"
        assert "secret" not in str(await failure(server.model(base_url=address)))
        error = await failure(server.model(), Auth(f"{key}\r\nX-Other: 1"))
    assert "line break" in str(error) and key not in str(error) and len(server.requests) == 2


async def test_bad_addresses_and_apis_are_named_and_not_retried():
    for fields, words in [
        ({"base_url": "file:///etc"}, "http://"),
        ({"base_url": ""}, "http://"),
        ({"base_url": "127.0.0.1:9/v1"}, "http://"),
        ({"api": "openai"}, "openai-completions"),
    ]:
        error = await failure(replace(model_for(COMPLETIONS), **fields))
        assert error.kind == "invalid" and words in str(error), error


async def test_a_key_follows_a_redirect_only_within_its_origin():
    with ApiServer(ANTHROPIC, "ok") as other, ApiServer(ANTHROPIC) as server:
        server.script(Raw(b"moved", 307, {"Location": "/new"}), "ok")
        assert (await ask(server.model())).text == "ok"
        assert (server.requests[1].path, server.requests[1].raw) == ("/new", server.requests[0].raw)

        server.otherwise = Raw(b"", 307, {"Location": other.url})
        assert f"redirected to {other.url}" in str(await failure(server.model()))
        assert not other.requests

        async with Transport() as http:
            response = await http.open(server.url, {"X-Api-Key": "k"})
        assert response.status == 200 and "x-api-key" not in other.requests[0].headers

        server.otherwise = Raw(b"", 308, {"Location": "/again"})
        assert "in a loop" in str(await failure(server.model()))


async def test_plain_requests():
    zipped = Raw(gzip.compress(b'"body"'), 201, {"Content-Encoding": "gzip"})
    with ApiServer(COMPLETIONS, zipped, Raw(b"", hang=True)) as server:
        assert await fetch_json(server.url, str, post="x" * 3_000_000) == "body"
        with pytest.raises(ProviderError, match="did not answer"):
            await fetch_json(server.url, str, timeout=0.1)
    assert len(server.requests[0].raw) == 3_000_000 and "expect" not in server.requests[0].headers


async def test_sigv4_agrees_with_botocore():
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    with ApiServer(BEDROCK, "ok") as server:
        model = server.model(id="arn:aws:bedrock:eu-west-1:1:inference-profile/eu.claude:0")
        await ask(model, Auth(aws=AwsCredentials("eu-west-1", "AKID", "se/cr:et", "token")))
    (sent,) = server.requests
    names, signature = sent.headers["authorization"].split("SignedHeaders=")[1].split(", Signature=")
    request = AWSRequest(
        "POST", server.origin + sent.path, {name: sent.headers[name] for name in names.split(";")}, sent.raw
    )
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKID", "se/cr:et", "token"), "bedrock", "eu-west-1")
    assert signature == signer.signature(
        signer.string_to_sign(request, signer.canonical_request(request)), request
    )
    assert "x-amz-security-token" in names


async def test_http_proxies(monkeypatch):
    with (
        ApiServer(COMPLETIONS, otherwise="proxied") as proxy,
        ApiServer(COMPLETIONS, otherwise="direct") as server,
    ):
        assert (await ask(server.model(), proxy=proxy.origin)).text == "proxied"
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        assert (await ask(server.model())).text == "proxied"
        assert proxy.requests[-1].path == f"{server.url}/chat/completions"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert (await ask(server.model())).text == "direct"


def test_a_remote_proxy_is_not_asked_for_a_local_server():
    proxy = "proxy.invalid:3128"
    for local in ("http://localhost:11434/v1", "https://me:pw@127.0.0.2", "http://[::1]:80/"):
        assert (proxy_for(local, proxy), proxy_for(local, "localhost:8888")) == ("", "localhost:8888")
    for remote in ("http://localhost.invalid/v1", "http://127.0.0.1.invalid", "http://a.invalid?@localhost"):
        assert proxy_for(remote, proxy) == proxy


@contextlib.contextmanager
def tunnel_to(port, greetings):
    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            greetings.append(self.request.recv(4096))
            with socket.create_connection(("127.0.0.1", port)) as upstream, contextlib.suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                peers = {upstream: self.request, self.request: upstream}
                while data := (ready := select.select(peers, [], [])[0][0]).recv(65536):
                    peers[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.fixture
def key_pair(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(
        [program("openssl"), *options, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return key, certificate


async def test_tls_with_ssl_cert_file_and_through_a_proxy(key_pair, monkeypatch):
    key, certificate = key_pair
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    with ApiServer(COMPLETIONS, "secure", Failure(429), tls=tls) as server:
        error = await failure(server.model())
        assert error.kind == "invalid" and "SSL_CERT_FILE" in str(error)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (await ask(server.model())).text == "secure"
        greetings = []
        with tunnel_to(int(server.origin.rpartition(":")[2]), greetings) as proxy:
            monkeypatch.setenv("HTTPS_PROXY", proxy)
            assert (await failure(server.model())).status == 429
    assert greetings[0].startswith(b"CONNECT ") and b"test-key" not in greetings[0]


TRICKLING_SERVER = """
const [key, cert] = process.argv.slice(1, 3).map(path => require("fs").readFileSync(path));
const tls = require("http2").createSecureServer({ key, cert }, answer);
const plain = require("http").createServer(answer);
async function answer(request, response) {
  request.resume();
  const zipped = request.url.startsWith("/gzip");
  response.writeHead(200, zipped ? { "content-encoding": "gzip" } : {});
  const body = zipped ? require("zlib").createGzip({ flush: 2 }) : response;
  if (zipped) body.pipe(response);
  for (let n = 0; n < 150; n++) {
    body.write(`${request.httpVersion}:${n} `);
    await new Promise(resume => setTimeout(resume, 2));
  }
  body.end();
}
const report = () => console.log(tls.address().port, plain.address().port);
tls.listen(0, "127.0.0.1", () => plain.listen(0, "127.0.0.1", report));
"""


async def test_paced_streams_arrive_whole_in_fewer_reads_over_http_1_and_2(key_pair, home, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(key_pair[1]))
    node = home.start("-e", TRICKLING_SERVER, *key_pair, command=program("node"))
    tls, plain = map(int, node.stdout.readline().split())

    async def check(origin, version, path):
        with await http.open(origin + path, {}, b"x" * 200_000) as response:
            chunks = [chunk async for chunk in response]
        assert b"".join(chunks).decode() == "".join(f"{version}:{n} " for n in range(150))
        assert len(chunks) < 100

    async with Transport() as http:
        http.pace = 0.2
        for origin, version in [(f"https://127.0.0.1:{tls}", "2.0"), (f"http://127.0.0.1:{plain}", "1.1")]:
            await check(origin, version, "/")
            await asyncio.gather(check(origin, version, "/"), check(origin, version, "/gzip"))
