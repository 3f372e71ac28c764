"""OpenAI's Responses API, unstored: each request carries the whole conversation."""

from pith.llm.codecs.responses.reply import ReplyDecoder
from pith.llm.codecs.responses.request import RequestEncoder

__all__ = ["ReplyDecoder", "RequestEncoder"]
