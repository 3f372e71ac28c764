"""Checks a request body against its vendor's SDK types, then against the rules that types cannot state.

`check_request(api, body)` raises AssertionError. An unknown field is an error, unless named in `extra`.
"""

import collections.abc
import functools
import json
import re
import types
import typing

import typing_extensions

from support.apis import ANTHROPIC, BEDROCK, COMPLETIONS, GOOGLE, RESPONSES

# Reasoning is replayed under the name that a vendor gave it, which OpenAI's own types lack.
_REPLAYED = ("reasoning_content", "reasoning", "reasoning_text", "reasoning_details")


def check_request(api, body, extra=()):
    _CHECKS[api]({name: value for name, value in body.items() if name not in extra})


def alternates(messages):
    """The rule of Mistral's chat templates: leaving calls and results aside, users and replies take turns."""
    roles = [each["role"] for each in messages if each["role"] != "system" and not each.get("tool_calls")]
    return bool(re.fullmatch("user( assistant user)*", " ".join(role for role in roles if role != "tool")))


@functools.cache
def _fields(typed_dict):
    hints = typing_extensions.get_type_hints(typed_dict, include_extras=True)
    return hints, {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}


def _conform(value, hint, path="body"):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        _conform(value, arguments[0], path)
    elif hasattr(hint, "__value__"):
        _conform(value, hint.__value__, path)
    elif origin in (typing.Union, types.UnionType):
        complaints = []
        for alternative in arguments:
            try:
                return _conform(value, alternative, path)
            except AssertionError as error:
                complaints.append(str(error))
        raise AssertionError(max(complaints, key=lambda text: (".type:" not in text, text.index(":"))))
    elif origin in (typing.Literal, typing_extensions.Literal):
        assert value in arguments, f"{path}: {value!r} is not one of {arguments}"
    elif typing_extensions.is_typeddict(hint):
        assert isinstance(value, dict), f"{path}: not an object"
        hints, required = _fields(hint)
        for name in sorted(value, key=lambda name: name not in ("type", "role")):
            assert name in hints, f"{path}.{name}: unknown to {hint.__name__}"
            _conform(value[name], hints[name], f"{path}.{name}")
        assert required <= value.keys(), f"{path}: lacks {required - value.keys()}"
    elif origin in (dict, collections.abc.Mapping):
        assert isinstance(value, dict), f"{path}: not an object"
        for name, item in value.items():
            _conform(item, arguments[1], f"{path}.{name}")
    elif origin:
        assert isinstance(value, list), f"{path}: not a list"
        for index, item in enumerate(value):
            _conform(item, arguments[0], f"{path}[{index}]")
    elif hint not in (object, typing.Any):
        assert isinstance(value, (int, float) if hint is float else hint), f"{path}: not {hint}"
    return None


def _check_pairs(steps, id_pattern=r"[\w-]{1,64}"):
    """`steps` holds ("call" | "result", id) or ("other", None): results follow their calls at once."""
    seen, waiting, answering = set(), [], False
    for kind, call_id in [*steps, ("other", None)]:
        if kind == "result":
            assert call_id in waiting, f"the result {call_id} has no call"
            waiting.remove(call_id)
        else:
            assert not waiting or (kind == "call" and not answering), f"the calls {waiting} have no results"
        if kind == "call":
            assert re.fullmatch(id_pattern, call_id, re.ASCII), f"bad id {call_id!r}"
            assert call_id not in seen, f"the id {call_id} is used twice"
            seen.add(call_id)
            waiting.append(call_id)
        answering = kind == "result"


def _check_name(name):
    assert re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"bad tool name {name!r}"


def _check_alternation(messages):
    roles = [message["role"] for message in messages]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"roles do not alternate: {roles}"
    assert all(message["content"] for message in messages), "a message is empty"


def _completions(body):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    messages = [
        {name: value for name, value in each.items() if name not in _REPLAYED} for each in body["messages"]
    ]
    _conform(body | {"messages": messages}, CompletionCreateParamsStreaming)
    steps = []
    for message in messages:
        assert message.get("content") or message.get("tool_calls"), "a message is empty"
        steps.append(("result", message["tool_call_id"]) if message["role"] == "tool" else ("other", None))
        for call in message.get("tool_calls", ()):
            _check_name(call["function"]["name"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            steps.append(("call", call["id"]))
    _check_pairs(steps, r".{1,40}")


def _responses(body):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    _conform(body, ResponseCreateParamsStreaming)
    assert body["store"] is False
    assert body.get("max_output_tokens", 16) >= 16
    assert len(body.get("prompt_cache_key", "")) <= 64
    items, steps = body["input"], []
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind = item.get("type")
        if kind == "reasoning":
            assert following.get("type") in ("reasoning", "message", "function_call"), "unpaired reasoning"
        elif kind == "function_call":
            _check_name(item["name"])
            assert re.fullmatch(r"fc_[\w-]{1,61}", item.get("id", "fc_none"))
            steps.append(("call", item["call_id"]))
        elif kind == "function_call_output":
            steps.append(("result", item["call_id"]))
        elif item["role"] != "assistant":
            steps.append(("other", None))
    _check_pairs(steps)


def _anthropic(body):
    from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming

    _conform(body, MessageCreateParamsStreaming)
    roles = " ".join(message["role"] for message in body["messages"])
    assert roles.count("system") == roles.count("user system"), "a system message follows no user's"
    _check_alternation([message for message in body["messages"] if message["role"] != "system"])
    assert json.dumps(body).count('"cache_control":') <= 4
    thinking = body.get("thinking", {"type": "disabled"})
    assert thinking["type"] == "disabled" or "temperature" not in body
    assert thinking["type"] != "enabled" or 1024 <= thinking["budget_tokens"] < body["max_tokens"]
    for tool in body.get("tools", ()):
        assert not tool["input_schema"].keys() & {"anyOf", "oneOf", "allOf"}
    steps = []
    for message in body["messages"]:
        assert message["content"][-1]["type"] != "thinking", "a reply ends in thinking"
        for block in message["content"]:
            assert block["type"] != "text" or block["text"].strip(), "blank text"
            assert block["type"] != "thinking" or block["signature"], "unsigned thinking"
            if block["type"] == "tool_use":
                _check_name(block["name"])
                steps.append(("call", block["id"]))
            elif block["type"] == "tool_result":
                assert not (block["is_error"] and '"image"' in json.dumps(block["content"])), (
                    "image in an error"
                )
                steps.append(("result", block["tool_use_id"]))
            elif message["role"] == "user":
                steps.append(("other", None))
    _check_pairs(steps)


def _google(body):
    from google.genai import types as genai

    models = {"generationConfig": genai.GenerationConfig, "systemInstruction": genai.Content}
    models |= {"contents": genai.Content, "tools": genai.Tool}
    for name, value in body.items():
        for item in value if isinstance(value, list) else [value]:
            try:
                models[name].model_validate_json(json.dumps(item))
            except ValueError as error:
                raise AssertionError(str(error)) from None
    contents = body["contents"]
    assert contents[0]["role"] == contents[-1]["role"] == "user"
    assert all(content["parts"] for content in contents), "a turn is empty"
    for content, following in zip([{"parts": []}, *contents], [*contents, {"parts": []}], strict=True):
        calls = [part["functionCall"] for part in content["parts"] if "functionCall" in part]
        results = [part["functionResponse"] for part in following["parts"] if "functionResponse" in part]
        assert [(each["name"], each.get("id")) for each in calls] == [
            (each["name"], each.get("id")) for each in results
        ], "calls and responses differ"
        if calls and "id" in calls[0]:  # Gemini 3
            first = next(part for part in content["parts"] if "functionCall" in part)
            assert first.get("thoughtSignature"), "an unsigned call"


@functools.cache
def _converse_stream():
    import botocore.session

    return botocore.session.Session().get_service_model("bedrock-runtime").operation_model("ConverseStream")


def _bedrock(body):
    from botocore.validate import ParamValidator

    report = ParamValidator().validate(body | {"modelId": "model"}, _converse_stream().input_shape)
    assert not report.has_errors(), report.generate_report()
    _check_alternation(body["messages"])
    steps = []
    for message in body["messages"]:
        for block in message["content"]:
            assert block.get("text", "none").strip(), "blank text"
            if "toolUse" in block:
                assert "toolConfig" in body, "calls without tools"
                _check_name(block["toolUse"]["name"])
                steps.append(("call", block["toolUse"]["toolUseId"]))
            elif "toolResult" in block:
                steps.append(("result", block["toolResult"]["toolUseId"]))
            elif message["role"] == "user":
                steps.append(("other", None))
    _check_pairs(steps)


_CHECKS = {
    COMPLETIONS: _completions,
    RESPONSES: _responses,
    ANTHROPIC: _anthropic,
    GOOGLE: _google,
    BEDROCK: _bedrock,
}
