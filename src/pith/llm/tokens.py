"""Token estimates, and what counted tokens cost."""

from collections.abc import Iterable

from pith.llm.model import Prices, PriceTier
from pith.types.json import encode
from pith.types.messages import (
    BashExecutionMessage,
    Block,
    BranchSummaryMessage,
    CompactionSummaryMessage,
    Content,
    Image,
    Message,
    SystemMessage,
    Text,
    Thinking,
)
from pith.types.usage import Cost

_BYTES_PER_TOKEN = 4
_IMAGE_TOKENS = 1200


def estimate_tokens(message: Message) -> int:
    """Roughly what a message adds to a prompt: a token for every four bytes of UTF-8."""
    if isinstance(message, BashExecutionMessage):
        size = 0 if message.exclude_from_context else _size(message.command) + _size(message.output)
    elif isinstance(message, BranchSummaryMessage | CompactionSummaryMessage):
        size = _size(message.summary)
    else:
        size = _size(message.content)
    if isinstance(message, SystemMessage):
        size += sum(_size(body or "") for body in message.sections.values())
        size += sum(len(encode(tool)) for tool in message.tools_added)
    return -(-size // _BYTES_PER_TOKEN)


def _size(content: str | Iterable[Content | Block]) -> int:
    if isinstance(content, str):
        return len(content) if content.isascii() else len(content.encode(errors="replace"))
    size = 0
    for block in content:
        if isinstance(block, Text):
            size += _size(block.text)
        elif isinstance(block, Thinking):
            size += _size(block.thinking)
        elif isinstance(block, Image):
            size += _IMAGE_TOKENS * _BYTES_PER_TOKEN
        else:
            size += len(block.name) + len(encode(block.arguments))
    return size


def price(
    prices: Prices,
    fresh: int,
    output: int,
    cache_read: int = 0,
    cache_write: int = 0,
    cache_write_1h: int = 0,
    billed: float | None = None,
) -> Cost:
    """What a request costs. Where the provider says what it `billed`, the parts are scaled to that."""
    reached = [tier for tier in prices.tiers if fresh + cache_read + cache_write > tier.input_tokens_above]
    rates: Prices | PriceTier = max(reached, key=lambda tier: tier.input_tokens_above) if reached else prices
    written = (cache_write - cache_write_1h) * rates.cache_write + cache_write_1h * 2 * rates.input
    micro = (fresh * rates.input, output * rates.output, cache_read * rates.cache_read, written)
    total = sum(micro) / 1e6 if billed is None else billed
    scale = total / sum(micro) if any(micro) else 0
    return Cost(micro[0] * scale, micro[1] * scale, micro[2] * scale, micro[3] * scale, total)
