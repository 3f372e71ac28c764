"""The system's clipboard, through its own programs or else through the terminal."""

import base64
import os
import subprocess
import sys
from collections.abc import Callable

_MAC_IMAGE = (
    "ObjC.import('AppKit'); $.NSFileHandle.fileHandleWithStandardOutput"
    ".writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))"
)


def _commands() -> tuple[list[str], list[str], list[str]] | None:
    """Those that copy text, paste text and paste an image."""
    if sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ:
        return ["pbcopy"], ["pbpaste"], ["osascript", "-l", "JavaScript", "-e", _MAC_IMAGE]
    if "WAYLAND_DISPLAY" in os.environ:
        return ["wl-copy"], ["wl-paste", "-n", "-t", "text"], ["wl-paste", "-t", "image"]
    xclip = ["xclip", "-selection", "clipboard"]
    return (xclip, [*xclip, "-o"], [*xclip, "-o", "-t", "image/png"]) if "DISPLAY" in os.environ else None


def _run(command: list[str], data: bytes | None = None) -> bytes | None:
    # A copying program stays behind to serve the clipboard, and would keep a pipe open.
    output = subprocess.PIPE if data is None else subprocess.DEVNULL
    try:
        done = subprocess.run(command, input=data or b"", stdout=output, stderr=subprocess.DEVNULL, timeout=3)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout or b""


def copy(text: str, write: Callable[[str], None]) -> None:
    data, commands = text.encode(errors="replace"), _commands()
    copiers = [commands[0]] if commands else []
    if "TMUX" in os.environ:  # by default it ignores OSC 52
        copiers.append(["tmux", "load-buffer", "-w", "-"])
    if all(_run(copier, data) is None for copier in copiers):
        write(f"\x1b]52;c;{base64.b64encode(data).decode()}\a")


def paste_text() -> str:
    commands = _commands()
    return ((commands and _run(commands[1])) or b"").decode(errors="replace")


def paste_image() -> bytes:
    commands = _commands()
    return (commands and _run(commands[2])) or b""
