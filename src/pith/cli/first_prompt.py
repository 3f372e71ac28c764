"""The prompts of a command line: piped input and `@file` arguments join the first."""

import os
import select
import sys

from pith.api import Agent, Image, Input, PithError
from pith.modes.attachments import MAX_BYTES, attachment

_PATIENCE_SECONDS = 1


def read_stdin() -> bytes:
    if not select.select([0], [], [], _PATIENCE_SECONDS)[0]:
        print("Waiting for standard input to end. To send none, add </dev/null.", file=sys.stderr, flush=True)
    data = bytearray()
    while len(data) <= MAX_BYTES and select.select([0], [], []) and (chunk := os.read(0, 1 << 20)):
        data += chunk
    return bytes(data)


def gather_prompts(agent: Agent, words: list[str], piped: bytes) -> list[Input]:
    texts = [word for word in words if not _names_file(word)]
    images: list[Image] = []
    parts = [attachment(agent, "Standard input", piped, images)] if piped else []
    for word in filter(_names_file, words):
        path = os.path.abspath(os.path.expanduser(word[1:]))
        parts.append(f'<file name="{path}">\n{attachment(agent, path, _read(path), images)}\n</file>')
    parts = [part for part in parts if part.strip()]
    if not (parts or images):
        return [Input(text) for text in texts]
    # A template or skill is recognised only at the start, and takes what follows as its arguments.
    parts.insert(0 if texts and agent.commands.split(texts[0]) else len(parts), texts[0] if texts else "")
    return [Input("\n".join(filter(None, parts)), images), *map(Input, texts[1:])]


def _names_file(word: str) -> bool:
    """A whole sentence that starts with `@` is a prompt, unless a file has that very name."""
    return word.startswith("@") and (len(word.split()) == 1 or os.path.exists(os.path.expanduser(word[1:])))


def _read(path: str) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):
        raise PithError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)
