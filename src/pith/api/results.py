"""Fitting what outside programs return to a model's context. The whole of it is kept in a file."""

import asyncio
import binascii

from pith import workspace as files
from pith.agent.agent import Agent
from pith.types.errors import PithError
from pith.types.messages import Content, Text


def fit_text(agent: Agent, text: str, limit: int) -> str:
    """Text of more than `limit` characters loses its middle."""
    text, half = agent.state(files.Mask).text(text), limit // 2
    if len(text) <= limit:
        return text
    path, end = keep(agent, text.encode(errors="replace"), ".log"), len(text) - half
    return f"{text[:half]}\n…{end - half} chars truncated…\n{text[end:]}\n\n[Full text: {path}]"


async def show_image(agent: Agent, base64: str) -> list[Content]:
    """An image that model APIs accept, after a line that says where it is saved. Else, why not."""
    try:
        data = binascii.a2b_base64(base64)
        resize = agent.config.settings.images.auto_resize
        image, note = await asyncio.to_thread(files.load_image, data, resize=resize)
    except (ValueError, PithError) as error:
        return [Text(f"[An image was left out. {error}]")]
    path = keep(agent, binascii.a2b_base64(image.data), "." + image.mime_type.partition("/")[2])
    return [Text(f"[Image: {path}]{note}"), image]


def keep(agent: Agent, data: bytes, suffix: str) -> str:
    """The path of a private, expiring file that holds `data`, or why there is none."""
    try:
        return files.save_output(agent.config.data_dir, data, suffix)
    except OSError as error:
        return f"not saved ({error.strerror})"
