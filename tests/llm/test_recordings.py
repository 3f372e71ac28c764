"""Real traffic decodes to the right result, however it is cut."""

import itertools
import json
import random

import msgspec
import pytest
from msgspec.structs import replace
from support.apis import ANTHROPIC, APIS, BEDROCK, COMPLETIONS, RESPONSES, body_for, model_for
from support.decoding import decode, recordings
from support.vendor_rules import check_request

from pith.llm import AssistantMessage, Text, Thinking, ToolUse, UserMessage
from pith.llm.errors import from_response
from pith.types import stream
from pith.types.json import encode

FAILURES = {
    "groq-midstream-error": "transient",
    "openrouter-midstream-error": "invalid",
    "openai-midstream-error-quota": "quota",
}


def outcome(message, events, error):
    blocks = [replace(block, id="") if isinstance(block, ToolUse) else block for block in message.content]
    return replace(message, content=blocks, timestamp=0), [type(each) for each in events], str(error)


@pytest.mark.parametrize("api", APIS)
def test_the_result_does_not_depend_on_where_chunks_are_cut(api):
    rng = random.Random(1)
    for name, data in recordings(api).items():
        whole = outcome(*decode(api, data))
        for count in (1, 5, 60, min(len(data), 3000)):
            cuts = [0, *sorted(rng.sample(range(len(data)), count)), len(data)]
            chunks = [data[start:end] for start, end in itertools.pairwise(cuts)]
            assert outcome(*decode(api, *chunks)) == whole, name


@pytest.mark.parametrize("api", APIS)
def test_events_add_up_to_the_message_and_it_can_be_sent_back(api):
    for name, data in recordings(api).items():
        message, events, error = decode(api, data)
        assert (error and error.kind) == FAILURES.get(name), name
        if error:
            continue
        cut = any(word in name for word in ("length", "max-tokens", "incomplete"))
        assert message.stop_reason == ("length" if cut else "toolUse" if "tool-call" in name else "stop"), (
            name
        )
        for index, block in enumerate(message.content):
            start, *deltas, end = [event for event in events if event.content_index == index]
            text = "".join(event.delta for event in deltas)
            if isinstance(block, ToolUse):
                assert (start, end.tool_call) == (stream.ToolUseStart(index, block.id, block.name), block)
                assert cut or (json.loads(text or "{}") or {}) == block.arguments
            else:
                assert text == end.content == (block.text if isinstance(block, Text) else block.thinking)
        for receiver in APIS:
            body = body_for(model_for(receiver), [UserMessage("hi"), message, UserMessage("more")])
            check_request(receiver, body)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_is_cut_off_is_never_taken_for_whole(api):
    rng = random.Random(2)
    for name, data in recordings(api).items():
        whole = outcome(*decode(api, data))[0].content
        for end in rng.sample(range(len(data)), 12):
            message, events, error = decode(api, data[:end])
            if error:
                assert error.kind in ("transient", FAILURES.get(name)), name
            else:  # only the usage, or an error that follows the stop, was lost
                assert outcome(message, events, error)[0].content == whole, name


@pytest.mark.parametrize("api", APIS[:4])
def test_a_value_of_the_wrong_type_never_escapes_as_another_exception(api):
    def spoil(value):
        if isinstance(value, dict | list) and value and rng.random() < 0.85:
            key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value[key] = spoil(value[key])
            return value
        return rng.choice([None, 7, "x", [], [7], {}, {"a": 1}, True])

    rng = random.Random(3)
    for data in recordings(api).values():
        events = [line for line in data.splitlines() if line.startswith(b"data: {")]
        events = events[:8] + events[8:][-8:]
        for _ in range(40):
            changed, index = list(events), rng.randrange(len(events))
            changed[index] = b"data: " + json.dumps(spoil(json.loads(events[index][6:]))).encode()
            message = decode(api, b"\n\n".join(changed))[0]
            assert msgspec.json.decode(encode(message), type=AssistantMessage).text == message.text


def test_results_on_which_pi_is_no_guide():
    def message(api, name):
        return decode(api, recordings(api)[name])[0]

    thinking, text = message(COMPLETIONS, "huggingface-together-think-tags").content
    assert thinking.thinking.startswith("\nOkay, the user asked")
    assert text.text.startswith("Crossing the street") and "think>" not in thinking.thinking + text.text

    thinking, text = message(COMPLETIONS, "mistral-thinking-content-array").content
    assert thinking.thinking.startswith("Okay, the") and text.text.endswith(" crossing.")

    usage = message(ANTHROPIC, "compaction-block-cache").usage
    assert (usage.input, usage.output, usage.cache_read) == (281, 91, 55096)

    searched = message(RESPONSES, "openai-hosted-web-search-cache").content
    assert [bool(block.thinking_signature) for block in searched if isinstance(block, Thinking)] == [
        False,
        True,
    ]

    assert message(COMPLETIONS, "openai-refusal").text.startswith("I'm ")
    assert message(COMPLETIONS, "openrouter-midstream-error").usage.input == 43
    assert message(COMPLETIONS, "xai-reasoning-tool-call").usage.output == 26 + 227
    assert message(COMPLETIONS, "openrouter-grok-encrypted-cache").usage.cost.total == 0.00333825


def test_a_damaged_bedrock_frame_is_caught():
    data = recordings(BEDROCK)["nova-text"].replace(b"contentBlockIndex", b"contentBlockIndeX", 1)
    assert "checksum" in str(decode(BEDROCK, data)[2])


def test_recorded_errors_get_their_kinds():
    kinds = {
        "auth": "auth",
        "context-overflow": "overflow",
        "rate-limit": "throttled",
        "use-failed": "transient",
    }
    errors = {}
    for name, data in recordings("errors").items():
        recorded = json.loads(data)
        error = errors[name] = from_response(recorded["status"], {}, encode(recorded["body"]), "http://host")
        assert error.kind == next((kind for end, kind in kinds.items() if name.endswith(end)), "invalid"), (
            name
        )
        assert str(error).startswith(f"{recorded['status']}: ") and not set(str(error)) & set("{\n"), name
    assert errors["google-rate-limit"].retry_after == 48
    assert "rate-limited upstream" in str(errors["openrouter-rate-limit"])
