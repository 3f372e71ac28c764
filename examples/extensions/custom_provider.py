"""Two providers: a company's gateway, and one whose replies come from Python, with no server at all."""

import os

from pith.api import Agent, AssistantMessage, Extension, ModelRequest, Proceed, Text, UserMessage, text_of

ext = Extension()

ext.provider(
    "gateway",
    {
        "baseUrl": os.environ.get("GATEWAY_URL", "https://llm.example.com/v1"),
        "api": "openai-completions",
        "apiKey": "$GATEWAY_KEY",
        "headers": {"X-Team": "tools"},
        "models": [{"id": "coder", "contextWindow": 200_000}],
    },
)
ext.provider(
    "echo",
    {
        "baseUrl": "http://localhost",
        "api": "openai-completions",
        "apiKey": "none",
        "models": [{"id": "echo"}],
    },
)


@ext.around(ModelRequest)
async def echo(
    agent: Agent, request: ModelRequest, proceed: Proceed[ModelRequest, AssistantMessage]
) -> AssistantMessage:
    if request.model.provider != "echo":
        return await proceed(request)
    said = [message for message in request.messages if isinstance(message, UserMessage)]
    return AssistantMessage([Text(text_of(said[-1].content))], provider="echo", model="echo")
