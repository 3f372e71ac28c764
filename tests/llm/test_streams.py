"""Streams that no recording holds: the ways in which servers and models go wrong."""

import json
import time
from email.utils import formatdate

import pytest
from support.apis import ANTHROPIC, APIS, BEDROCK, COMPLETIONS, GOOGLE, RESPONSES, frame, sse, stream
from support.decoding import decode

from pith.llm import Prices, Text, Thinking, parse_partial
from pith.llm.errors import from_response
from pith.llm.model import PriceTier
from pith.llm.sse import EventStream
from pith.llm.tokens import price
from pith.testing import Call, Reply


def chat(*deltas, finish="stop"):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return decode(COMPLETIONS, sse(*events, {"choices": [{"delta": {}, "finish_reason": finish}]}, "[DONE]"))


def fragment(index, id, name, arguments):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


A, B = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    "fragments",
    [
        [(0, None, "f", A), (1, None, "f", B)],
        [(0, "x", "f", A), (1, "x", "f", B)],
        [(0, "x", "f", A), (0, "y", "f", B)],
        [(0, "x", "f", A), (0, "x", "f", B)],
        [(None, None, "f", A), (None, None, "f", B)],
        [(0, None, "f", ""), (0, None, None, A), (0, None, "f", ""), (0, None, None, B)],
        [(0, "x", "f", A[:3]), (0, "x", "f", A[3:]), (1, "y", "f", B), (1, "y", "f", "")],
        [(0, "x", "f", A[:3]), (1, "y", "f", B[:3]), (0, "", "", A[3:]), (1, "", "", B[3:])],
        [
            (None, "x", "f", A[:3]),
            (None, "y", "f", B[:3]),
            (None, "x", None, A[3:]),
            (None, "y", None, B[3:]),
        ],
        [(0, "x", "f", A[:3]), (None, None, None, A[3:]), (1, "y", "f", B[:3]), (2, "y", None, B[3:])],
        [(0, "v", "f", A[:3]), (0, "w", "f", A[3:]), (1, "x", "f", B[:3]), (1, "y", "f", B[3:])],
        [(0, "x", "", ""), (0, None, "f", A), (1, "y", "f", {"n": 2})],
    ],
)
def test_each_call_is_its_own_with_its_own_id(fragments):
    message, _, error = chat(*(fragment(*each) for each in fragments))
    assert not error
    assert [(use.name, use.arguments) for use in message.content] == [("f", {"n": 1}), ("f", {"n": 2})]
    assert len({use.id for use in message.content} - {""}) == 2


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("", {}),
        ('{"a": "one\ntwo"}', {"a": "one\ntwo"}),
        (r'{"a": "\d+\n\\"}', {"a": "\\d+\n\\"}),
        (json.dumps(A), {"n": 1}),
        (r'{"a": "\ud83d"}', {"a": "\ufffd"}),
        ('{"a": "cut', None),
        ("[1]", None),
        pytest.param('{"a":' * 100_000, None, id="endless"),
        pytest.param('{"a":' * 200 + "1" + "}" * 200, None, id="deep"),
    ],
)
def test_arguments_are_mended_only_where_there_is_one_reading(text, arguments):
    message, _, error = chat(fragment(0, "x", "f", text))
    if arguments is None:
        assert (error.kind, message.stop_reason) == ("transient", "pending")
    else:
        assert message.content[0].arguments == arguments


def test_half_streamed_arguments_can_be_shown():
    assert parse_partial('{"path": "a.py", "content": "pri') == {"path": "a.py", "content": "pri"}
    assert parse_partial("") == parse_partial("[1") == parse_partial("}") == {}


@pytest.mark.parametrize("api", APIS)
def test_cut_and_empty_replies(api):
    half = [Call("write", '{"path": "a", "content": "b')]
    assert decode(api, stream(api, Reply("Hm", half, cut=True)))[2].kind == "transient"
    assert decode(api, stream(api, Reply("Hm", half, finish="length")))[0].stop_reason == "length"
    assert "empty reply" in str(decode(api, stream(api, Reply(" \n", thinking="Hm")))[2])
    full = Reply(finish="length", usage={"prompt_tokens": 999, "completion_tokens": 0})
    assert decode(api, stream(api, full), context_window=1000)[2].kind == "overflow"


def test_surrogates_are_joined_across_deltas_or_replaced():
    message, events, _ = chat({"content": "a\ud83d"}, {"content": "\ude00b\udc00"})
    assert message.text == "a😀b\ufffd"
    assert [event.delta for event in events[1:-1]] == ["a", "😀b\ufffd"]


@pytest.mark.parametrize(
    ("content", "blocks"),
    [
        ("\n<think>a<b</think>\n\nc", [Thinking("a<b"), Text("c")]),
        ("<thin> is no tag", [Text("<thin> is no tag")]),
        ("Write <think>a</think>", [Text("Write <think>a</think>")]),
        ("  indented", [Text("  indented")]),
        ("<", [Text("<")]),
    ],
)
def test_only_leading_think_tags_are_thinking(content, blocks):
    assert chat({"content": content})[0].content == blocks
    assert chat(*({"content": letter} for letter in content))[0].content == blocks


def test_event_framing():
    events = EventStream()
    data = b"\xef\xbb\xbfdata: 1\r\n\r\n: note\nevent: x\ndata:2\ndata: \xe2\x80\xa8\n\ndata: 3"
    got = [event for index in range(len(data)) for event in events.feed(data[index : index + 1])]
    assert got + events.close() == [b"1", b"2\n\xe2\x80\xa8", b"3"]


@pytest.mark.parametrize("api", [api for api in APIS if api != BEDROCK])
def test_keep_alives_are_skipped_and_damaged_events_are_not(api):
    def amid(payload):
        return decode(
            api, stream(api, Reply("Hello", chunk=2)).replace(b"\n\n", b"\n\ndata:%b\n\n" % payload)
        )

    for payload in (
        b" ping",
        b"",
        b"  ",
        b'"ping"',
        b"[KEEP-ALIVE]",
        b": ping - 1",
        b"2027-01-02 16:20:42.5",
    ):
        message, _, error = amid(payload)
        assert (message.text, error) == ("Hello", None)
    for payload in (b'{"choices": [{"del', b'ping"}}]}', b"lost words", b"\0\0", b"12"):
        assert "malformed" in str(amid(payload)[2])


def stopped(reason):
    return sse({"type": "message_delta", "delta": {"stop_reason": reason}})


@pytest.mark.parametrize(
    ("api", "data", "kind"),
    [
        (COMPLETIONS, sse("{oops"), "transient"),
        (COMPLETIONS, sse({"error": {"code": "400", "message": "No"}}), "invalid"),
        (COMPLETIONS, sse({"code": 400, "message": "No"}, "[DONE]"), "invalid"),
        (COMPLETIONS, sse({"choices": [], "x_groq": {"error": "over_capacity"}}, "[DONE]"), "transient"),
        (COMPLETIONS, b'error: {"code": 400, "message": "No"}\n\n' + sse("[DONE]"), "invalid"),
        (ANTHROPIC, sse({"type": "error", "error": {"type": "billing_error"}}), "quota"),
        (COMPLETIONS, sse({"choices": [{"finish_reason": "content_filter"}]}), "invalid"),
        (ANTHROPIC, sse({"type": "error", "error": {"type": "overloaded_error"}}), "transient"),
        (ANTHROPIC, sse({"type": "error", "error": {"type": "rate_limit_error"}}), "throttled"),
        (ANTHROPIC, stopped("refusal"), "invalid"),
        (ANTHROPIC, stopped("schema_enforcement_failed"), "transient"),
        (ANTHROPIC, stopped("model_context_window_exceeded"), "overflow"),
        (RESPONSES, sse({"type": "error", "code": "context_length_exceeded", "message": "No"}), "overflow"),
        (
            RESPONSES,
            sse({"type": "response.failed", "response": {"error": {"code": "server_error"}}}),
            "transient",
        ),
        (
            RESPONSES,
            sse(
                {
                    "type": "response.incomplete",
                    "response": {"incomplete_details": {"reason": "content_filter"}},
                }
            ),
            "invalid",
        ),
        (GOOGLE, sse({"promptFeedback": {"blockReason": "SAFETY"}}), "invalid"),
        (GOOGLE, sse({"candidates": [{"finishReason": "SAFETY"}]}), "invalid"),
        (GOOGLE, sse({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), "transient"),
        (BEDROCK, frame("throttlingException", {"message": "Too many tokens"}, "exception"), "throttled"),
        (BEDROCK, frame("validationException", {"message": "No"}, "exception"), "invalid"),
        (BEDROCK, frame("messageStop", {"stopReason": "guardrail_intervened"}), "invalid"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_failures_inside_a_stream(api, data, kind):
    error = decode(api, data)[2]
    assert error.kind == kind
    assert "empty reply" not in str(error) and "ended before" not in str(error)


def test_responses_from_gateways_that_leave_events_out():
    def reply(*events):
        placed = [{"type": f"response.{name}", "output_index": 0, **fields} for name, fields in events]
        return decode(RESPONSES, sse(*placed, {"type": "response.completed", "response": {}}))[0]

    call = {"type": "function_call", "call_id": "x", "name": "f"}
    late = reply(("output_item.added", {"item": call}), ("function_call_arguments.done", {"arguments": A}))
    assert late.content[0].arguments == {"n": 1}
    assert reply(("output_item.done", {"item": call | {"status": "incomplete"}})).stop_reason == "length"
    text = {"type": "message", "content": [{"text": "once"}]}
    assert (
        reply(("output_text.delta", {"delta": "once"}), ("output_item.done", {"item": text})).text == "once"
    )


def test_azures_late_encrypted_reasoning_is_kept():
    item = {"type": "reasoning", "id": "rs_1", "summary": []}
    data = sse(
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"output": [item | {"encrypted_content": "late"}]}},
    )
    assert json.loads(decode(RESPONSES, data)[0].content[0].thinking_signature)["encrypted_content"] == "late"


@pytest.mark.parametrize(
    ("status", "headers", "body", "kind", "wait"),
    [
        (429, {}, b'{"error": {"code": "insufficient_quota"}}', "quota", None),
        (429, {}, b'{"error": {"code": "1308"}}', "quota", None),
        (429, {"retry-after": "30"}, b"too many tokens", "throttled", 30),
        (503, {"retry-after": "30", "retry-after-ms": "1500"}, b"", "transient", 1.5),
        (503, {"retry-after": "soon"}, b"", "transient", None),
        (503, {"x-should-retry": "false"}, b"", "invalid", None),
        (400, {"x-should-retry": "true"}, b"", "transient", None),
        (400, {"x-amzn-errortype": "ThrottlingException"}, b"Too many tokens", "throttled", None),
        (413, {}, b"<html>", "overflow", None),
        (408, {}, b"\xff", "transient", None),
        (200, {}, b"", "transient", None),
        (429, {}, b'{"error": {"type": "exceeded_current_quota_error"}}', "quota", None),
        (429, {}, b"Rate limit reached. Please try again in 11.5s.", "throttled", 11.5),
        (429, {}, b"Please retry after 26 seconds.", "throttled", 26),
        (429, {}, b"Please try again in 20ms.", "throttled", None),
        (500, {}, b'{"error": {"message": "Context size has been exceeded."}}', "overflow", None),
        (500, {}, b"Jinja Exception: Conversation roles must alternate", "invalid", None),
        (422, {}, b"`inputs` tokens + `max_new_tokens` must be <= 4096", "overflow", None),
        (422, {}, b'{"detail": [{"msg": "Not permitted", "input": "the context length"}]}', "invalid", None),
        (400, {}, b'{"code": "tool_use_failed", "failed_generation": "invalid api key"}', "transient", None),
    ],
)
def test_failed_responses(status, headers, body, kind, wait):
    error = from_response(status, headers, body, "http://host")
    assert (error.kind, error.retry_after) == (kind, wait)


def test_retry_after_as_a_date_and_cerebras_empty_overflow():
    assert 0 < from_response(429, {"retry-after": formatdate(time.time() + 40)}, b"", "").retry_after <= 40
    assert from_response(400, {}, b"", "https://api.cerebras.ai/v1").kind == "overflow"


def test_price_tiers_count_the_cache_and_hourly_writes_cost_double():
    prices = Prices(1, 10, 0.1, 1.25, [PriceTier(200_000, 2, 20, 0.2, 2.5)])
    assert price(prices, 100_000, 1000, 100_000).total == pytest.approx(0.1 + 0.01 + 0.01)
    assert price(prices, 100_001, 1000, 100_000).total == pytest.approx(0.200002 + 0.02 + 0.02)
    assert price(prices, 0, 0, 0, 3000, 1000).cache_write == pytest.approx(0.0025 + 0.002)
