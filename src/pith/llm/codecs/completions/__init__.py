"""OpenAI's chat completions, as most vendors and local servers speak it."""

from pith.llm.codecs.completions.reply import ReplyDecoder
from pith.llm.codecs.completions.request import RequestEncoder

__all__ = ["ReplyDecoder", "RequestEncoder"]
