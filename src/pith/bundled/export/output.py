"""Where an export goes, and writing it there."""

import os
import re
from collections.abc import Iterable

from pith.api import PithError
from pith.api.session import Session
from pith.api.workspace import replacing


def destination(session: Session, path: str | None, cwd: str) -> str:
    """A page may replace a page; nothing else that has content is overwritten."""
    folder = os.path.abspath(os.path.join(cwd, os.path.expanduser(path or ".")))
    if os.path.isdir(folder) or (path or "").endswith("/"):
        name = re.sub(r"[^\w.-]", "-", session.id)[:100]
        path = os.path.join(folder, f"pith-session-{name}.html")
    else:
        path = folder
    is_page = path.lower().endswith((".html", ".htm"))
    if os.path.exists(path) and not (os.path.isfile(path) and (is_page or not os.path.getsize(path))):
        raise PithError(f"{path} already exists. Choose another name, or delete it first.")
    return path


def write_private(path: str, pieces: Iterable[bytes]) -> None:
    """The file appears whole, for its owner's eyes only, or not at all."""
    target = os.path.realpath(path)
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with replacing(target, 0o600) as file:
            file.writelines(pieces)
    except OSError as error:
        raise PithError(f"Cannot write {path}: {error.strerror}") from None
