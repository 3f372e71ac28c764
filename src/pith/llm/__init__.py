"""One streaming interface to five model APIs. See docs/llm.md."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.llm.arguments import parse_partial as parse_partial
    from pith.llm.client import Client as Client
    from pith.llm.client import Reply as Reply
    from pith.llm.model import Auth as Auth
    from pith.llm.model import AwsCredentials as AwsCredentials
    from pith.llm.model import Compat as Compat
    from pith.llm.model import Model as Model
    from pith.llm.model import Options as Options
    from pith.llm.model import Prices as Prices
    from pith.llm.providers import Providers as Providers
    from pith.llm.tokens import estimate_tokens as estimate_tokens
    from pith.llm.transport import Transport as Transport
    from pith.types.errors import ProviderError as ProviderError
    from pith.types.messages import AssistantMessage as AssistantMessage
    from pith.types.messages import Image as Image
    from pith.types.messages import Message as Message
    from pith.types.messages import SystemMessage as SystemMessage
    from pith.types.messages import Text as Text
    from pith.types.messages import Thinking as Thinking
    from pith.types.messages import ToolResultMessage as ToolResultMessage
    from pith.types.messages import ToolSpec as ToolSpec
    from pith.types.messages import ToolUse as ToolUse
    from pith.types.messages import UserMessage as UserMessage
    from pith.types.stream import TextDelta as TextDelta
    from pith.types.stream import ThinkingDelta as ThinkingDelta
    from pith.types.stream import ToolUseDelta as ToolUseDelta
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.llm.arguments": "parse_partial",
            "pith.llm.client": "Client Reply",
            "pith.llm.model": "Auth AwsCredentials Compat Model Options Prices",
            "pith.llm.providers": "Providers",
            "pith.llm.tokens": "estimate_tokens",
            "pith.llm.transport": "Transport",
            "pith.types.errors": "ProviderError",
            "pith.types.messages": "AssistantMessage Image Message SystemMessage Text Thinking "
            "ToolResultMessage ToolSpec ToolUse UserMessage",
            "pith.types.stream": "TextDelta ThinkingDelta ToolUseDelta",
        },
    )
