"""One streaming interface to five model APIs. See docs/llm.md."""

# Every import here is an export.
# ruff: noqa: F401
# mypy: implicit-reexport

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.llm.arguments import parse_partial
    from pith.llm.client import Client, Reply
    from pith.llm.model import Auth, AwsCredentials, Compat, Model, Options, Prices
    from pith.llm.providers import Providers
    from pith.llm.sse import EventStream
    from pith.llm.tokens import estimate_tokens
    from pith.llm.transport import Transport
    from pith.types.errors import ProviderError
    from pith.types.messages import (
        AssistantMessage,
        Image,
        Message,
        SystemMessage,
        Text,
        Thinking,
        ToolResultMessage,
        ToolSpec,
        ToolUse,
        UserMessage,
    )
    from pith.types.stream import TextDelta, ThinkingDelta, ToolUseDelta
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.llm.arguments": "parse_partial",
            "pith.llm.client": "Client Reply",
            "pith.llm.model": "Auth AwsCredentials Compat Model Options Prices",
            "pith.llm.providers": "Providers",
            "pith.llm.sse": "EventStream",
            "pith.llm.tokens": "estimate_tokens",
            "pith.llm.transport": "Transport",
            "pith.types.errors": "ProviderError",
            "pith.types.messages": "AssistantMessage Image Message SystemMessage Text Thinking "
            "ToolResultMessage ToolSpec ToolUse UserMessage",
            "pith.types.stream": "TextDelta ThinkingDelta ToolUseDelta",
        },
    )
