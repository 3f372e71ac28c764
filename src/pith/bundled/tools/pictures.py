"""Images: reading one, and keeping all of them from the model when the settings say so."""

import asyncio

from pith.api import Agent, Image, Message, ModelRequest, Text, ToolError, ToolResult, replace
from pith.api.results import fit_image
from pith.bundled.tools.limits import format_size

_LARGEST = 64 << 20
_BLOCKED = "[An image is left out here: the images.blockImages setting is on.]"


async def read_image(agent: Agent, path: str, full: str, size: int) -> ToolResult:
    if size > _LARGEST:
        raise ToolError(f"{path} is an image of {format_size(size)}; the limit is {format_size(_LARGEST)}")
    image, scaled = await asyncio.to_thread(fit_image, agent, await agent.workspace.read(full))
    note = f"Image {path} ({image.mime_type})\n{scaled}".rstrip()
    block = {"type": "image", "data": image.data, "mimeType": image.mime_type, "note": note}
    return ToolResult([Text(note), image], structured_content=block)


def without_images(request: ModelRequest) -> ModelRequest:
    return replace(request, messages=[_without_images(message) for message in request.messages])


def _without_images(message: Message) -> Message:
    content = getattr(message, "content", "")
    if isinstance(content, str) or not any(isinstance(block, Image) for block in content):
        return message
    return replace(message, content=[Text(_BLOCKED) if isinstance(b, Image) else b for b in content])
