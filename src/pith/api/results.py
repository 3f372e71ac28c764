"""Fitting what outside programs return to a model's context. The whole of it is kept in a file."""

import asyncio
import binascii

from pith import workspace as files
from pith.agent.agent import Agent
from pith.types.errors import PithError
from pith.types.messages import Content, Image, Text


def fit_text(agent: Agent, text: str, limit: int) -> str:
    """Text of more than `limit` characters loses its middle."""
    text, half = agent.state(files.Mask).text(text), limit // 2
    if len(text) <= limit:
        return text
    path, end = keep(agent, text.encode(errors="replace"), ".log"), len(text) - half
    return f"{text[:half]}\n…{end - half} chars truncated…\n{text[end:]}\n\n[Full text: {path}]"


def fit_image(agent: Agent, data: bytes) -> tuple[Image, str]:
    """`load_image` by the settings and the model's limits. Large pictures take a while: use a thread."""
    limits = agent.model.input_limits.images.resize if agent.model else None
    return files.load_image(data, resize=agent.config.settings.images.auto_resize, limits=limits)


async def show_image(agent: Agent, base64: str) -> list[Content]:
    """An image that model APIs accept, after a line that says where it is saved. Else, why not."""
    try:
        image, note = await asyncio.to_thread(fit_image, agent, binascii.a2b_base64(base64))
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
