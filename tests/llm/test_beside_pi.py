"""The real Pi as a second opinion: on what recordings decode to, and on what a conversation is sent as."""

import base64
import contextlib
import json
import re
import subprocess

import msgspec
import pytest
from support.apis import (
    ANTHROPIC,
    APIS,
    BEDROCK,
    COMPLETIONS,
    GOOGLE,
    RESPONSES,
    ApiServer,
    Raw,
    body_for,
    png,
)
from support.decoding import decode, recordings
from support.outside import program
from support.vendor_rules import check_request

from pith.llm import AssistantMessage, Message, Model, Options, SystemMessage, Text, ToolUse
from pith.testing import Reply, call
from pith.types.json import encode
from pith.types.prompt import PromptState

LAX = {GOOGLE: {"compat": {"supportsStrictMode": False}}}  # else Pi rewrites tool schemas for Gemini 3


class Pi:
    """Pi over RPC, with a provider for each server."""

    def __init__(self, home, providers):
        home.write(home.agent_dir / "models.json", {"providers": providers})
        home.settings(retry={"enabled": False}, compaction={"enabled": False})
        aws = {"AWS_BEDROCK_FORCE_HTTP1": "1", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        arguments = ["--mode", "rpc", "--tools", "read", "--system-prompt", "Be brief."]
        self.process = home.start(
            *arguments, command=program("pi"), stdin=subprocess.PIPE, env=home.env | aws
        )

    def send(self, kind, until="response", **fields):
        self.process.stdin.write(encode({"type": kind, **fields}) + b"\n")
        self.process.stdin.flush()
        for event in map(json.loads, self.process.stdout):
            assert event.get("success", True), event
            if event["type"] == until:
                return event.get("data")
        raise AssertionError(self.process.stderr.read())

    def use(self, provider, model_id, level):
        model = self.send("set_model", provider=provider, modelId=model_id)
        self.send("set_thinking_level", level=level)
        return msgspec.convert(model, Model)

    def prompt(self, text, **fields):
        self.send("prompt", until="agent_settled", message=text, **fields)
        return msgspec.convert(self.send("get_messages")["messages"], list[Message])

    def options(self, level):
        return Options(thinking=level, session_id=self.send("get_state")["sessionId"])


def gist(message):
    def one(block):
        if isinstance(block, ToolUse):
            return block.name, block.arguments, block.thought_signature
        signature = block.text_signature if isinstance(block, Text) else block.thinking_signature
        text = block.text if isinstance(block, Text) else "" if block.redacted else block.thinking
        return (
            type(block),
            text,
            json.loads(signature) if signature and signature[0] in "[{" else signature or None,
        )

    usage = message.usage
    return {
        "stop": message.stop_reason,
        "blocks": [one(block) for block in message.content if block != Text("")],
        "usage": (usage.input, usage.output, usage.cache_read, usage.cache_write),
    }


# Where the two differ on purpose. test_recordings.py states the right results for these.
DIFFERENT = {
    "huggingface-together-think-tags": {"blocks"},  # the tags become thinking
    "mistral-thinking-content-array": {"blocks"},  # Pi reads this only under mistral-conversations
    "openai-hosted-web-search-cache": {"blocks"},  # reasoning that led to a hosted call is not replayed
    "openai-refusal": {"blocks"},  # the refusal is the text
    "snowflake-text": {"stop"},  # [DONE] ends a reply that has no finish_reason
    "openrouter-midstream-error": {"usage"},  # usage that comes with an error is kept
    "xai-reasoning-tool-call": {"usage"},  # its reasoning counts as output
    "compaction-block-cache": {"usage"},  # the server's own step is billed too
}


@pytest.mark.parametrize("api", APIS)
def test_recordings_decode_as_in_pi(api, home):
    with ApiServer(api, otherwise="ok") as server:
        pi = Pi(home, {api: server.provider})
        pi.use(api, server.entry["id"], "medium")
        differences = {}
        for name, data in recordings(api).items():
            pi.send("new_session")
            server.script(Raw(data))
            theirs = gist(next(each for each in pi.prompt("hi") if isinstance(each, AssistantMessage)))
            message, _, error = decode(api, data)
            ours = gist(message) | ({"stop": "error"} if error else {})
            for aspect in ours.keys() - DIFFERENT.get(name, set()):
                if ours[aspect] != theirs[aspect]:
                    differences[name, aspect] = (ours[aspect], theirs[aspect])
    assert not differences, json.dumps(list(differences))


def neutral(body):
    """A body without its known differences: defaults spelt out, our own words, and how ids are rewritten."""
    body = {name: value for name, value in body.items() if name not in ("store", "include")}
    body.get("systemInstruction", {}).pop("role", None)
    text = json.dumps(body).replace(', "strict": false', "")
    text = text.replace(', "thoughtSignature": "skip_thought_signature_validator"', "")
    text = re.sub(r"The images from those tool results:|Attached image.s. from tool result:", "Images:", text)
    body = json.loads(re.sub(r'("call_[0-9a-f]+)_fc_\w+', r"\1", text))
    for item in body.get("input", ()):
        if item.get("id", "").startswith("msg_pi") or re.fullmatch(r"fc_\w{10,}", item.get("id", "")):
            del item["id"]  # made up for another model's item
        if item.get("role") == "assistant" and "id" not in item and item.pop("status", None):
            item["content"] = item["content"][0]["text"]
    return body


def test_a_conversation_that_crosses_every_api_is_sent_as_pi_sends_it(home):
    home.write("red.png", png("red"))
    home.write("notes.txt", "héllo\n")
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png("red")).decode()}
    calls = [call("read", path=path) for path in ("notes.txt", "red.png", "missing.txt")]
    with contextlib.ExitStack() as stack:
        servers = {api: stack.enter_context(ApiServer(api)) for api in APIS}
        pi = Pi(home, {api: server.provider | LAX.get(api, {}) for api, server in servers.items()})
        for api in APIS * 2:
            server = servers[api]
            model = pi.use(api, server.entry["id"], "medium")
            server.script(Reply("Let me look.", calls, "They want files."), Reply("Done.", thinking="Easy."))
            messages = pi.prompt("Look at these", images=[image])
            assert messages[-1].text == "Done."
            # Pi rewrites the prompt when the model changes, where pith appends the change.
            prompt = PromptState(each for each in messages if isinstance(each, SystemMessage)).checkpoint()
            rest = [each for each in messages[:-1] if not isinstance(each, SystemMessage)]
            ours = body_for(model, [prompt, *rest], pi.options("medium"))
            check_request(api, ours)
            assert neutral(ours) == neutral(server.requests[-1].body)


FORMATS = [
    "openai",
    "openrouter",
    "deepseek",
    "together",
    "baseten",
    "zai",
    "qwen",
    "chat-template",
    "qwen-chat-template",
    "string-thinking",
]
TEMPLATE = {
    "on": {"$var": "thinking.enabled"},
    "effort": {"$var": "thinking.effort", "omitWhenOff": True},
    "budget": {"$var": "thinking.budget"},
    "fixed": 1,
}
VARIANTS = {
    COMPLETIONS: [
        *(
            {"compat": {"thinkingFormat": name, "chatTemplateKwargs": TEMPLATE, "chatTemplateArgs": TEMPLATE}}
            for name in FORMATS
        ),
        {"thinkingLevelMap": {"off": "none", "high": "deep"}, "compat": {"supportsDeveloperRole": True}},
        {"compat": {"thinkingTokenBudgetField": "thinking_budget", "maxTokensField": "max_tokens"}},
        {"compat": {"cacheControlFormat": "anthropic", "supportsUsageInStreaming": False}},
        {"compat": {"openRouterRouting": {"only": ["a"]}, "vllmPriority": 2, "zaiToolStream": True}},
        {"compat": {"vercelGatewayRouting": {"order": ["a"]}, "promptCacheKeyMode": "enabled"}},
        {
            "samplingParams": {"top_k": 3, "top_p": 0.5},
            "samplingParamsByThinkingLevel": {"high": {"top_k": 9}},
        },
    ],
    RESPONSES: [
        {},
        {"reasoning": False},
        {"compat": {"supportsMaxOutputTokens": False, "supportsDeveloperRole": False}},
    ],
    ANTHROPIC: [
        {"maxTokens": 64000},
        {},
        {
            "reasoning": False,
            "compat": {"supportsCacheControlOnTools": False, "supportsEagerToolInputStreaming": False},
        },
        {"id": "claude-opus-4-6", "compat": {"forceAdaptiveThinking": True}},
    ],
    GOOGLE: [
        {"id": "gemini-2.5-flash"},
        {"id": "gemini-2.5-flash-lite"},
        {"id": "gemini-2.5-pro", "thinkingLevelMap": {"off": None}},
        {"thinkingLevelMap": {"off": None}},
    ],
    BEDROCK: [
        {},
        {"id": "global.anthropic.claude-opus-4-6-v1"},
        {"id": "amazon.nova-pro-v1:0", "reasoning": False},
        {"id": "openai.gpt-oss-120b-1:0"},
    ],
}


@pytest.mark.parametrize("api", APIS)
def test_thinking_levels_and_compat_settings_are_sent_as_pi_sends_them(api, home):
    with ApiServer(api, otherwise="ok") as server:
        entries = {f"p{index}": server.entry | variant for index, variant in enumerate(VARIANTS[api])}
        pi = Pi(
            home,
            {
                name: server.provider | LAX.get(api, {}) | {"models": [entry]}
                for name, entry in entries.items()
            },
        )
        for name, entry in entries.items():
            for level in ("off", "minimal", "high"):
                pi.send("new_session")
                model = pi.use(name, entry["id"], level)
                ours = body_for(model, pi.prompt("hi")[:-1], pi.options(level))
                assert neutral(ours) == neutral(server.requests[-1].body), (entry, level)
