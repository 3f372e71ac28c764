"""The real command, through each API and through each way in which a request can fail."""

import json
import subprocess

import pytest
from support.apis import ANTHROPIC, APIS, BEDROCK, COMPLETIONS, GOOGLE, RESPONSES, ApiServer, Raw, png, sse
from support.home import json_lines
from support.vendor_rules import alternates, check_request

from pith.testing import Call, Failure, Reply, call


@pytest.fixture
def server(home):
    with ApiServer(COMPLETIONS) as scripted:
        home.write(home.agent_dir / "models.json", {"providers": {"scripted": scripted.provider}})
        home.settings(retry={"baseDelayMs": 1})
        yield scripted


def retries(events):
    return [event for event in events if event["type"].startswith(("auto_retry", "summarization_retry"))]


def images(request):
    return request.raw.count(b"data:image/")


def test_one_session_moves_through_every_api_and_recovers_on_each(home):
    home.write("red.png", png("red"))
    home.settings(retry={"baseDelayMs": 1})
    for api in APIS:
        write = call("write", path=f"{api}.txt", content="é😀\n")
        half = Call("write", '{"path": "never.txt", "content": "ha')
        steps = [
            Reply("Hm", [half], cut=True),
            Reply("On it.", [write, call("read", path="red.png")], "Hm"),
            "Done",
        ]
        with ApiServer(api, *steps) as server:
            home.write(home.agent_dir / "models.json", {"providers": {api: server.provider}})
            done = home.run("-c", "--model", f"{api}/{server.entry['id']}", "--thinking", "low", "-p", "go")
        assert done.stdout == "Done\n"
        assert (home.project / f"{api}.txt").read_text() == "é😀\n"
        assert server.requests[0].raw == server.requests[1].raw
        for request in server.requests:
            check_request(api, request.body)
    assert len(home.session_files()) == 1 and not (home.project / "never.txt").exists()


@pytest.mark.parametrize("status", [400, 500])
def test_a_template_that_wants_roles_to_alternate_refuses_only_once(home, server, status):
    home.settings(retry={"enabled": False})
    server.script(Failure(400, "No"))
    home.run("-p", "first", check=False)
    refusal = Failure(status, "Conversation roles must alternate user/assistant/user/assistant/...")
    server.otherwise = lambda request: "ok" if alternates(request.messages) else refusal
    assert home.run("-c", "-p", "second", "third").stdout.endswith("ok\n")
    refused, merged, later = server.requests[1:]
    assert (refused.texts("user"), merged.texts("user")) == (["first", "second"], ["first\nsecond"])
    assert later.messages[:-2] == merged.messages

    server.otherwise = refusal
    assert "must alternate" in home.run("-c", "-p", "more", check=False).stderr
    assert len(server.requests) == 6


def test_transient_failures_are_retried_with_doubling_waits(home, server):
    home.settings(retry={"baseDelayMs": 1, "maxRetries": 5, "maxAgentDelayMs": 10}, httpIdleTimeoutMs=1500)
    server.script(Failure(529), Raw(sse("{oops")), Reply(), Reply("a", hang=True), Raw(b"<html>", 502), "ok")
    events = home.events("-p", "hi")
    *starts, end = retries(events)
    assert [(each["attempt"], each["maxAttempts"], each["delayMs"]) for each in starts] == [
        (1, 5, 1),
        (2, 5, 2),
        (3, 5, 4),
        (4, 5, 8),
        (5, 5, 10),
    ]
    assert end == {"type": "auto_retry_end", "success": True, "attempt": 5}
    assert len({request.raw for request in server.requests}) == 1


def test_the_server_is_waited_for_as_it_asks_within_a_limit(home, server):
    server.script(Failure(429, headers={"Retry-After": "1"}), "ok")
    assert retries(home.events("-p", "hi"))[0]["delayMs"] == 1000
    assert server.requests[1].received - server.requests[0].received >= 0.99

    home.settings(retry={"provider": {"maxRetryDelayMs": 400}})
    server.script(Failure(429, headers={"Retry-After": "1"}), "ok")
    assert retries(home.events("-p", "hi"))[0]["delayMs"] == 400

    home.settings()
    server.script(Failure(429, headers={"Retry-After": "3600"}))
    done = home.run("-p", "hi", check=False)
    assert done.returncode and "3600 s" in done.stderr and len(server.requests) == 5


@pytest.mark.parametrize(
    ("failure", "settings", "attempts"),
    [
        (Failure(500, "the cause"), {}, 4),
        (Failure(500, "the cause"), {"enabled": False}, 1),
        (Failure(401, "the cause"), {}, 1),
        (Failure(429, {"error": {"code": "insufficient_quota", "message": "the cause"}}), {}, 1),
    ],
)
def test_an_unrecovered_failure_gives_its_cause_and_a_bad_status(home, server, failure, settings, attempts):
    home.settings(retry={"baseDelayMs": 1, **settings})
    server.otherwise = failure
    done = home.run("--mode", "json", "-p", "hi", check=False)
    assert done.returncode and "the cause" in done.stderr and len(server.requests) == attempts
    ends = [each for each in retries(json_lines(done.stdout)) if each["type"] == "auto_retry_end"]
    assert ["the cause" in each["finalError"] for each in ends] == [True] * (attempts > 1)


def rpc(process, command, until):
    process.stdin.write(json.dumps(command).encode() + b"\n")
    process.stdin.flush()
    events = []
    while not events or events[-1]["type"] != until:
        events.append(json.loads(process.stdout.readline()))
    return events


def test_a_wait_can_be_aborted_over_rpc(home, server):
    server.script(Failure(429, headers={"Retry-After": "30"}))
    process = home.start("--mode", "rpc", stdin=subprocess.PIPE)
    assert rpc(process, {"type": "prompt", "message": "hi"}, "auto_retry_start")[-1]["delayMs"] == 30_000
    (end,) = retries(rpc(process, {"type": "abort_retry"}, "agent_settled"))
    assert (end["success"], len(server.requests)) == (False, 1)


def test_a_summary_is_retried_under_its_own_events(home, server):
    home.settings(retry={"baseDelayMs": 1}, compaction={"keepRecentTokens": 1})
    server.otherwise = "word " * 500
    home.run("-p", "one", "two", "three")
    server.script(Failure(503))
    process = home.start("--mode", "rpc", "-c", stdin=subprocess.PIPE)
    scheduled, start, finished = retries(rpc(process, {"type": "compact"}, "compaction_end"))
    assert (scheduled["type"], finished["type"]) == (
        "summarization_retry_scheduled",
        "summarization_retry_finished",
    )
    assert (start["source"], start["reason"]) == ("compaction", "manual")


@pytest.mark.parametrize(
    "complaint", ["Could not process image", "Image exceeds the limit of 5 MB", "Provider returned error"]
)
def test_a_rejected_image_is_left_out_for_good_and_the_others_stay(home, server, complaint):
    home.write("good.png", png("green"))
    home.write("bad.png", png("red"))
    server.script(call("read", path="good.png"), call("read", path="bad.png"))
    server.otherwise = lambda request: Failure(400, complaint) if images(request) > 1 else "ok"
    done = home.run("-p", "look")
    assert done.stdout == "ok\n" and "no longer sees an image" in done.stderr
    home.run("-c", "-p", "again")
    assert [images(request) for request in server.requests] == [0, 1, 2, 1, 1]
    assert "the provider refused it" in server.requests[-1].texts("tool")[-1]
    assert home.session_files()[0].read_text().count('"type":"image"') == 2


@pytest.mark.parametrize("known", [False, True], ids=["told by the server", "told by inputLimits"])
def test_the_oldest_images_make_room(home, server, known):
    if known:
        server.entry["inputLimits"] = {"images": {"maxPerRequest": 3}}
        home.write(home.agent_dir / "models.json", {"providers": {"scripted": server.provider}})
    for colour in ("red", "green", "blue", "white"):
        home.write(f"{colour}.png", png(colour))
        server.script(call("read", path=f"{colour}.png"))
    server.otherwise = lambda request: Raw(b"<html>", 413) if images(request) > 3 else "ok"
    home.run("-p", "look")
    home.run("-c", "-p", "again")
    assert [images(request) for request in server.requests] == [0, 1, 2, 3, *[4] * (not known), 2, 2]
    assert ["too large" in text for text in server.requests[-1].texts("tool")] == [True, True, False, False]


def test_images_stay_if_leaving_them_out_does_not_help(home, server):
    home.write("red.png", png("red"))
    assert home.run("-p", "@red.png", "look", check=False).returncode
    server.script("ok")
    home.run("-c", "-p", "again")
    assert [images(request) for request in server.requests] == [1, 0, 1]


@pytest.mark.parametrize(
    ("api", "complaint"),
    [
        (ANTHROPIC, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (BEDROCK, "messages.1.content.0: Invalid signature in thinking block"),
        (GOOGLE, "Corrupted thought signature."),
        (RESPONSES, "The encrypted content for item rs_1 could not be verified."),
    ],
)
def test_a_rejected_signature_is_left_out_for_good(home, api, complaint):
    def answer(request):
        return Failure(400, complaint) if b'"signed' in request.raw or b"sealed" in request.raw else "ok"

    with ApiServer(api, Reply("On it.", [call("bash", command="true")], "Hm"), otherwise=answer) as server:
        home.write(home.agent_dir / "models.json", {"providers": {"scripted": server.provider}})
        done = home.run("-p", "go")
        home.run("-c", "-p", "again")
    assert done.stdout == "ok\n" and "no longer sees its earlier thinking" in done.stderr
    assert len(server.requests) == 4
    for request in server.requests[2:]:
        check_request(api, request.body)
        assert b"On it." in request.raw and b'"fc_' not in request.raw
    assert '"thinking":"Hm"' in home.session_files()[0].read_text()
