"""MCP content blocks, as the model gets them."""

import binascii

from pith.api import Agent, Content, Text, ToolCall, encode
from pith.api.results import fit_text, keep, show_image
from pith.bundled.mcp.config import Json

_TEXT_CHARS = 20 * 1024
_MAX_IMAGES = 20


def describe(server: str, block: Json) -> str:
    """A block's text, or a few words on what it is."""
    part = block.get("resource", block)
    if "text" in part:
        return str(part["text"])
    if block["type"] == "resource_link":
        about = f": {block['description']}" if "description" in block else ""
        return f'[Resource {block["uri"]}{about}. For read_mcp_resource, the server is "{server}".]'
    return f"[{part.get('mimeType', 'binary')} data {part.get('uri', '')}".rstrip() + "]"


async def present(
    agent: Agent, call: ToolCall, server: str, blocks: list[Json], structured: object = None
) -> list[Content]:
    if not blocks:
        text = "(no output)" if structured is None else encode(structured).decode()
        blocks = [{"text": text}]
    if call.parent_id:  # A program made the call, and takes the structured result: nothing need be saved.
        return [Text("\n".join(describe(server, block) for block in blocks))]
    texts: list[str] = []
    images: list[Content] = []
    for block in blocks:
        part = block.get("resource", block)
        data, mime_type = part.get("data") or part.get("blob"), part.get("mimeType", "")
        if not data:
            texts.append(describe(server, block))
        elif mime_type.startswith("image/") and "svg" not in mime_type and len(images) < 2 * _MAX_IMAGES:
            images += await show_image(agent, data)
        else:
            texts.append(_saved(agent, data, mime_type))
    return [Text(fit_text(agent, "\n".join(texts), _TEXT_CHARS)), *images] if texts else images


def _saved(agent: Agent, base64: str, mime_type: str) -> str:
    import mimetypes

    try:
        data = binascii.a2b_base64(base64)
    except ValueError:
        return f"[{mime_type or 'binary'} data that is not valid base64]"
    path = keep(agent, data, mimetypes.guess_extension(mime_type) or ".bin")
    return f"[{mime_type or 'binary'} data, {len(data)} bytes: {path}]"
