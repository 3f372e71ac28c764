"""Every request is valid for its receiver, whatever is in the history and whoever wrote it."""

import itertools
import json
import random
import re

import pytest
from msgspec.structs import replace
from support.apis import (
    ANTHROPIC,
    APIS,
    BEDROCK,
    COMPLETIONS,
    GOOGLE,
    RESPONSES,
    body_for,
    client,
    model_for,
    stream,
)
from support.decoding import decode
from support.vendor_rules import alternates, check_request

from pith.llm import (
    AssistantMessage,
    Auth,
    Compat,
    Image,
    Options,
    Providers,
    SystemMessage,
    Text,
    Thinking,
    ToolResultMessage,
    ToolSpec,
    ToolUse,
    UserMessage,
)
from pith.llm.codecs.completions import RequestEncoder
from pith.testing import Reply, call
from pith.types.messages import (
    BashExecutionMessage,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    CustomMessage,
    ToolName,
)
from pith.types.usage import Usage

IMAGE = Image("aW1hZ2U=", "image/png")
READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
START = [
    SystemMessage(sections={"rules": "Be brief."}, tools_added=[READ]),
    UserMessage([Text("Look"), IMAGE]),
]


def exchange(api):
    calls = [call("read", path="a.png"), call("read", path="b.png")]
    reply = decode(api, stream(api, Reply("Looking.", calls, "private thought")))[0]
    first, second = reply.tool_uses
    return [
        reply,
        ToolResultMessage(first.id, "read", [IMAGE]),
        ToolResultMessage(second.id, "read", [Text("Half of it"), IMAGE], is_error=True),
    ]


@pytest.mark.parametrize(("sender", "receiver"), list(itertools.product(APIS, APIS)))
def test_hand_off(sender, receiver):
    body = body_for(model_for(receiver), START + exchange(sender), Options("medium", "session"))
    check_request(receiver, body)
    text = json.dumps(body)
    assert text.count(IMAGE.data) == 3 and "Looking." in text and "Half of it" in text
    assert ("private thought" in text) == (sender == receiver)
    assert sender == receiver or not re.search(r"signed|sealed|msg_|(?<![0-9a-f])fc_", text)


@pytest.mark.parametrize(("provider", "id"), [("mistral", "any"), ("openrouter", "mistralai/devstral-2512")])
def test_mistral_gets_no_user_message_straight_after_a_result(provider, id):
    body = body_for(Providers(env={}).get(provider, id), [*START, *exchange(ANTHROPIC), UserMessage("Stop")])
    assert ("tool", "user") not in itertools.pairwise(message["role"] for message in body["messages"])


@pytest.mark.parametrize(("id", "signed"), [("gemini-3-flash", True), ("gemini-2.5-pro", False)])
def test_gemini_3_gets_signed_calls_through_chat_completions_too(id, signed):
    body = body_for(model_for(COMPLETIONS, id=id), START + exchange(ANTHROPIC))
    assert ("skip_thought_signature_validator" in str(body["messages"][2]["tool_calls"][0])) == signed


@pytest.mark.parametrize("api", APIS)
def test_another_model_on_the_same_api_gets_no_thinking_and_a_blind_one_no_images(api):
    body = body_for(model_for(api, id="other", input=["text"]), START + exchange(api))
    check_request(api, body)
    text = json.dumps(body)
    assert "private thought" not in text and IMAGE.data not in text
    assert text.count("reads only text") == 3


def random_message(rng):
    def text():
        return rng.choice(["", " ", "plain", "é😀\ud83d\u2028\0"])

    def content():
        return [rng.choice([IMAGE, Text(text())]) for _ in range(rng.randrange(3))]

    def call_id():
        return rng.choice(
            ["", "a", "b", "a|fc_1", "a|fc_2", "functions.read:0", "x" * 70 + "1", "x" * 70 + "2"]
        )

    def block():
        name = rng.choice(["read", "", "functions.read", "é" * 70])
        return rng.choice([Text(text()), Thinking(text()), ToolUse(call_id(), name, {"a": text()})])

    author = model_for(rng.choice(APIS))
    if author.api == COMPLETIONS:  # a server gets its own ids back as they are, whatever OpenAI's limit
        author = replace(author, provider="elsewhere")
    stop = rng.choice(["stop", "toolUse", "toolUse", "length", "error", "aborted"])
    reply = AssistantMessage(
        [block() for _ in range(rng.randrange(4))], author.api, author.provider, author.id, Usage(), stop
    )
    return rng.choice(
        [
            *[reply] * 5,
            *[ToolResultMessage(call_id(), "read", content(), rng.random() < 0.5)] * 3,
            UserMessage(rng.choice([text(), content()])),
            SystemMessage(text(), {"rules": rng.choice([None, text()])}, [READ]),
            SystemMessage(tools_added=[replace(READ, name=rng.choice("abcdef"))]),
            SystemMessage(tools_removed=[ToolName("read")]),
            CustomMessage("note", content()),
            BashExecutionMessage("ls", text(), 1),
            rng.choice([BranchSummaryMessage, CompactionSummaryMessage])(text()),
        ]
    )


ADDS_TOOLS = Compat(supports_additional_tools=True, supports_mid_convo_tool_changes=True)


@pytest.mark.parametrize(
    ("api", "compat"), [*((api, Compat()) for api in APIS), (ANTHROPIC, ADDS_TOOLS), (RESPONSES, ADDS_TOOLS)]
)
def test_any_history_gives_a_valid_request_and_the_same_one_from_the_cache(api, compat):
    rng, model, warm, messages = random.Random(4), model_for(api, compat=compat), client(), []
    for _ in range(300):
        roll = rng.random()
        if roll < 0.1 or len(messages) > 12:
            del messages[rng.randrange(len(messages) + 1) :]
        elif roll < 0.25 and messages:
            messages[rng.randrange(len(messages))] = random_message(rng)
        else:
            messages.append(random_message(rng))
        body = warm.encode(model, messages, Options("low"))
        assert body == client().encode(model, messages, Options("low"))
        check_request(api, json.loads(body))


@pytest.mark.parametrize("api", APIS)
def test_each_request_extends_the_one_before(api):
    model, options = model_for(api), Options(cache_retention="none")
    messages = START + exchange(api)
    before = client().encode(model, messages, options)
    messages += [*exchange(api), SystemMessage(sections={"rules": "Be thorough."}), UserMessage("More")]
    after = client().encode(model, messages, options)
    assert after.startswith(before[:-2]) and b"Be thorough." in after


@pytest.mark.parametrize("key", ["anthropic/claude-opus-5", "openai/gpt-5.6-sol"])
def test_a_new_tool_extends_the_request_and_a_removal_starts_afresh(key):
    model, warm, messages = Providers(env={}).get(*key.split("/")), client(), list(START)

    def request(*changes):
        messages.extend([*exchange(model.api), *changes])
        body = warm.encode(model, messages, Options(max_tokens=2000, cache_retention="none"))
        check_request(model.api, json.loads(body))
        return body, [tool["name"] for tool in json.loads(body)["tools"]]

    before, _ = request()
    after, head = request(SystemMessage(tools_added=[replace(READ, name="grep")]))
    assert after.startswith(before[:-2]) and (head, after.count(b'"grep"')) == (["read"], 1)
    assert request()[0].startswith(after[:-2])
    before, head = request(SystemMessage(tools_removed=[ToolName("read")]))
    assert (head, before.count(b'"grep"')) == (["grep"], 1)
    assert request(SystemMessage(tools_added=[READ]))[0].startswith(before[:-2])


def test_roles_can_be_made_to_alternate_in_any_history():
    rng, model = random.Random(5), model_for(COMPLETIONS, compat=Compat(requires_alternating_roles=True))
    for _ in range(200):
        body = body_for(model, [random_message(rng) for _ in range(8)])
        check_request(COMPLETIONS, body)
        assert alternates(body["messages"])
    messages = [CompactionSummaryMessage("notes"), UserMessage("one")]
    before, after = (client().encode(model, each) for each in (messages, [*messages, UserMessage("two")]))
    assert after.startswith(before.removesuffix(b"]}]}")) and re.search(rb"notes.*one.*two", after)


def test_a_turn_costs_the_same_however_long_the_history(monkeypatch):
    encoded, original = [], RequestEncoder.turn
    monkeypatch.setattr(RequestEncoder, "turn", lambda *arguments: encoded.append(1) or original(*arguments))
    model, warm, messages = model_for(COMPLETIONS), client(), list(START)
    for _ in range(50):
        messages += exchange(COMPLETIONS)
        warm.encode(model, messages, Options(session_id="main"))
        warm.encode(model, [UserMessage("A request on the side")])
    assert len(encoded) == 50 * 3


@pytest.mark.parametrize("api", APIS)
def test_interrupted_text_is_kept_failed_text_is_not_and_open_calls_are_answered(api):
    reply, first, _ = exchange(api)
    aborted = AssistantMessage(
        [Text("seen"), ToolUse("z", "read", {"path": "unsent"})], stop_reason="aborted"
    )
    failed = AssistantMessage([Text("unsent")], stop_reason="error")
    body = body_for(model_for(api), [*START, reply, first, failed, aborted, UserMessage("No, the other")])
    check_request(api, body)
    text = json.dumps(body)
    assert "seen" in text and "unsent" not in text and text.count("No result was recorded") == 1


def test_a_prompt_that_an_old_session_declares_late_still_leads():
    body = body_for(model_for(COMPLETIONS), [UserMessage("a"), AssistantMessage([Text("b")]), *START])
    assert [message["role"] for message in body["messages"]] == ["system", "user", "assistant", "user"]


def test_a_paused_reply_is_sent_back_as_the_last_message():
    paused = replace(decode(ANTHROPIC, stream(ANTHROPIC, Reply("So far")))[0], raw_stop_reason="pause_turn")
    assert body_for(model_for(ANTHROPIC), [*START, paused])["messages"][-1]["role"] == "assistant"


def test_the_output_limit_keeps_inside_the_window():
    def limit(*messages):
        return body_for(model_for(ANTHROPIC, context_window=20_000), messages, Options("high"))["max_tokens"]

    long = UserMessage("word" * 10_000)
    assert limit(UserMessage("hi")) == 16_384
    assert 8000 < limit(long) < 10_000
    assert 5000 < limit(long, AssistantMessage([Text("ok")], usage=Usage(total_tokens=14_000))) < 6000
    assert (
        limit(UserMessage("hi"), AssistantMessage([Text("ok")], usage=Usage(total_tokens=19_000))) == 16_384
    )
    for count in (1, 2):
        model = model_for(ANTHROPIC, context_window=20_000)
        check_request(ANTHROPIC, body_for(model, [long] * count, Options("high")))


@pytest.mark.parametrize(
    ("model_id", "kind", "binds", "temperature"),
    [
        ("claude-3-7-sonnet-20250219", "enabled", False, True),
        ("claude-opus-4-20250514", "enabled", False, True),
        ("anthropic/claude-sonnet-4.6", "adaptive", False, True),
        ("claude-opus-4-7", "adaptive", False, False),
        ("claude-sonnet-5-5", "adaptive", True, False),
    ],
)
def test_claudes_generation_decides_how_it_is_asked_to_think(model_id, kind, binds, temperature):
    model = model_for(ANTHROPIC, id=model_id)
    body = body_for(model, START, Options("low", temperature=0.5))
    check_request(ANTHROPIC, body)
    assert (body["thinking"]["type"], "block_binding" in body["thinking"]) == (kind, binds)
    assert ("temperature" in body_for(model, START, Options(temperature=0.5))) == temperature


def test_long_cache_retention(monkeypatch):
    monkeypatch.setenv("PI_CACHE_RETENTION", "long")
    for api, mark, count in [(ANTHROPIC, '"1h"', 3), (BEDROCK, '"1h"', 2), (RESPONSES, '"24h"', 1)]:
        body = body_for(model_for(api), START + exchange(api))
        check_request(api, body)
        assert json.dumps(body).count(mark) == count


def test_schemas_are_rewritten_for_claude_and_gemini():
    branches = [{"properties": {"const": {"const": name}}} for name in "ab"]
    messages = [
        SystemMessage(tools_added=[ToolSpec("pick", "Pick.", {"anyOf": branches})]),
        UserMessage("go"),
    ]
    schema = body_for(model_for(ANTHROPIC), messages)["tools"][0]["input_schema"]
    assert schema == {"type": "object", "properties": {"const": {"anyOf": [{"const": "a"}, {"const": "b"}]}}}
    schema = body_for(model_for(GOOGLE), messages)["tools"][0]["functionDeclarations"][0][
        "parametersJsonSchema"
    ]
    assert schema["anyOf"][0] == {"properties": {"const": {"enum": ["a"]}}}


def test_sign_in_with_chatgpt_narrows_the_request():
    options = Options(temperature=1, cache_retention="long")
    body = body_for(model_for(RESPONSES, reasoning=False), START, options, Auth("token", chatgpt=True))
    check_request(RESPONSES, body)
    assert body.keys() == {"model", "stream", "store", "input"}
    assert [item["role"] for item in body["input"]] == ["developer", "developer", "user"]
    assert body["input"][1]["tools"][0]["name"] == "read"


def test_mistral_and_deepseek_quirks():
    body = body_for(model_for("mistral-conversations"), START + exchange(ANTHROPIC), Options("high"))
    assert [message["role"] for message in body["messages"]][3:] == ["tool", "tool", "assistant", "user"]
    ids = [each["id"] for each in body["messages"][2]["tool_calls"]]
    assert [len(each) for each in ids] == [9, 9] and body["messages"][3]["tool_call_id"] == ids[0]
    assert "max_tokens" in body and "stream_options" not in body

    deepseek = model_for(COMPLETIONS, compat=Compat(requires_reasoning_content_on_assistant_messages=True))
    assert body_for(deepseek, START + exchange(GOOGLE))["messages"][2]["reasoning_content"] == ""


@pytest.mark.parametrize("api", APIS)
def test_the_checker_rejects_unknown_fields_and_missing_results(api):
    body = body_for(model_for(api), START + exchange(api))
    key = next(name for name in ("messages", "input", "contents") if name in body)
    unanswered = body[key][: {COMPLETIONS: -3, RESPONSES: -2}.get(api, -1)]
    for history in ([body[key][0] | {"colour": "red"}, *body[key][1:]], unanswered):
        with pytest.raises(AssertionError):
            check_request(api, body | {key: history})
