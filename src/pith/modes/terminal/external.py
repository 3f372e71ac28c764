"""What comes into the editor from outside: `$EDITOR`, the clipboard, and dropped files."""

import asyncio
import os
import shlex
import signal
import tempfile
from urllib.parse import unquote

from pith.api import PithError
from pith.term import clipboard
from pith.term.editor import Editor
from pith.term.terminal import Terminal
from pith.workspace import decode_text, image_type, load_image

_LARGEST_IMAGE = 64 * 2**20


async def edit(editor: Editor, terminal: Terminal, configured: str | None) -> None:
    command = configured or os.environ.get("VISUAL") or os.environ.get("EDITOR") or "nano"
    with tempfile.TemporaryDirectory(prefix="pith-") as folder, terminal.lent():
        path = os.path.join(folder, "prompt.md")
        with open(path, "wb") as file:
            file.write(editor.text.encode(errors="replace"))
        process = await asyncio.create_subprocess_shell(f"{command} {shlex.quote(path)}")
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is now meant for the editor
        try:
            status = await process.wait()
        finally:
            signal.signal(signal.SIGINT, handler)
        if status:
            raise PithError(f"The editor `{command}` ended with status {status}, so the text is as it was")
        with open(path, "rb") as file:
            editor.text = (decode_text(file.read()) or "").removesuffix("\n")


async def paste_clipboard(editor: Editor, resize: bool) -> None:
    if image_type(data := await asyncio.to_thread(clipboard.paste_image)):
        _attach(editor, "", data, resize)
    elif text := await asyncio.to_thread(clipboard.paste_text):
        editor.paste(text)
    else:
        raise PithError("The clipboard is empty, or there is no pbpaste, wl-paste or xclip to read it")


def drop_images(editor: Editor, pasted: str, resize: bool) -> bool:
    """Attach the files that a paste names, as terminals paste what is dropped on them, if all are images."""
    try:
        words = [pasted.strip()] if os.path.isfile(pasted.strip()) else shlex.split(pasted)
        paths = [
            unquote(word[7:]) if word.startswith("file://") else os.path.expanduser(word) for word in words
        ]
        images = {path: _image_bytes(path) for path in paths}
    except (ValueError, OSError):
        return False
    if not all(images.values()):
        return False
    for path, data in images.items():
        _attach(editor, path, data, resize)
    return True


def _image_bytes(path: str) -> bytes:
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_IMAGE:
        return b""
    with open(path, "rb") as file:
        start = file.read(1024)
        return start + file.read() if image_type(start) else b""


def _attach(editor: Editor, path: str, data: bytes, resize: bool) -> None:
    image, _ = load_image(data, resize=resize)
    name = os.path.basename(path) or len(editor.attachments) + 1
    editor.attach(f"[image {name}]", image, f"[image {path or name}]")
    editor.buffer.insert(" ")
