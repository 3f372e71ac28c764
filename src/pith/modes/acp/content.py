"""Content as the protocol has it: a prompt on the way in; text, images and diffs on the way out."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from acp import schema

from pith.api import Agent, Content, Image, PithError, Text
from pith.modes.acp.wire import Json
from pith.modes.attachments import attachment, from_base64


def read_prompt(agent: Agent, blocks: Sequence[Any]) -> tuple[str, list[Image]]:
    """A mention stays in its sentence as a path, and what the editor embedded for it follows the text."""
    said: list[str] = []
    attached: list[str] = []
    images: list[Image] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                said.append(block.text)
            case schema.ResourceContentBlock():
                said.append(_place(block.uri))
            case schema.ImageContentBlock():
                attached.append(attachment(agent, "The image", from_base64(block.data), images))
            case schema.EmbeddedResourceContentBlock(resource=resource):
                said.append(place := _place(resource.uri))
                data = resource.text.encode() if hasattr(resource, "text") else from_base64(resource.blob)
                attached.append(f'<file name="{place}">\n{attachment(agent, place, data, images)}\n</file>')
            case _:
                raise PithError(f"A prompt cannot hold {block.type}")
    # Some editors cut one sentence into blocks, and others send a block for each message.
    spaced = (part if part[-1].isspace() else part + " " for part in filter(None, said))
    return "\n".join(filter(None, ["".join(spaced).rstrip(), *attached])), images


def _place(uri: str) -> str:
    """A file's path, with the fragment that gives a selection's lines. Other addresses stay as they are."""
    return unquote(re.sub(r"\?[^#]*", "", uri.removeprefix("file://"))) if uri.startswith("file://") else uri


def block(part: Content) -> Json:
    if isinstance(part, Image):
        return {"type": "image", "data": part.data, "mimeType": part.mime_type}
    return {"type": "text", "text": part.text}


def fenced(text: str) -> str:
    """Editors render all text as Markdown, which the output of a program is not."""
    fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    return "\n".join([fence, text.rstrip("\n"), fence])


def output(parts: Sequence[Content]) -> list[Json]:
    shown = (Text(fenced(p.text)) if isinstance(p, Text) else p for p in parts if p != Text(""))
    return [{"type": "content", "content": block(part)} for part in shown]


def diffs(patch: str, resolve: Callable[[str], str]) -> list[Json]:
    """One file's unified diff as a pair of texts for each hunk. Anything else in it is shown as it is."""
    head, *hunks = re.split(r"(?m)^@@ .*\n", patch)
    path = re.search(r"(?m)^\+\+\+ (.+)", head)
    if not path:
        return output([Text(patch)])
    pairs, other = [], []
    for hunk in hunks:
        found = re.findall(r"(.+)(\n\\ No newline.*)?", hunk)
        lines = [line if unended else line + "\n" for line, unended in found]
        old, new = ("".join(line[1:] for line in lines if line[0] in signs) for signs in (" -", " +"))
        pairs.append({"type": "diff", "path": resolve(path[1]), "oldText": old or None, "newText": new})
        other += [line for line in lines if line[0] not in " -+"]
    return pairs + output([Text("".join(other))])
