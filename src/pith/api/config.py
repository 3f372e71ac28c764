"""Settings, resources and packages, for extensions."""

from typing import TYPE_CHECKING

from pith.types.errors import PithError
from pith.types.lazy import mirror

if TYPE_CHECKING:
    from pith.config import *  # noqa: F403
    from pith.config import Document
else:
    __getattr__ = mirror(__name__, "pith.config")


def read_text(path: str) -> str:
    """A file of this machine, in any common encoding."""
    from pith.config import read_bytes
    from pith.workspace import decode_text

    data = read_bytes(path)
    if data is None:
        raise PithError(f"{path}: no such file")
    text = decode_text(data)
    if text is None:
        raise PithError(f"{path}: not a text file")
    return text


def read_document(path: str) -> "Document":
    """Markdown with front matter."""
    from pith.config import parse_document

    return parse_document(read_text(path), path)
