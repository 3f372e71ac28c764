"""Putting new text into a file's bytes so that none is garbled, even if its encoding was guessed wrongly."""

from collections.abc import Sequence

from pith.api import ToolError
from pith.api.workspace import Encoding, encoding_of
from pith.bundled.tools.matching import Change


def decode(data: bytes) -> tuple[str, Encoding] | None:
    encoding = encoding_of(data)
    if encoding is None:
        return None
    try:
        return data[len(encoding.bom) :].decode(encoding.codec, encoding.lossless), encoding
    except UnicodeDecodeError:
        return None


def splice(path: str, data: bytes, text: str, encoding: Encoding, changes: Sequence[Change]) -> bytes:
    """Copy the bytes between the changes: encoding them again could pick another code for a character."""
    view, position, done = memoryview(data), len(encoding.bom), 0
    pieces: list[bytes | memoryview] = [encoding.bom]

    def advance(to: int) -> memoryview:
        nonlocal position, done
        part = text[done:to]
        encoded = part.encode(encoding.codec, encoding.lossless)
        original = view[position : position + len(encoded)]
        if (
            not data.startswith(encoded, position)
            and str(original, encoding.codec, encoding.lossless) != part
        ):
            raise ToolError(f"{path} is not regular {encoding.codec}, so it cannot be edited safely")
        position, done = position + len(encoded), to
        return original

    try:
        for change in changes:
            pieces += (advance(change.start), change.new.encode(encoding.codec))
            _refuse_garbling(path, bytes(advance(change.end)), change.new, encoding)
    except UnicodeEncodeError as error:
        raise _unencodable(path, encoding, error) from None
    return b"".join([*pieces, view[position:]])


def rewrite(path: str, data: bytes, encoding: Encoding, content: str) -> tuple[bytes, Encoding]:
    """All of a file anew: in its own encoding, or in UTF-8 if that cannot hold `content`."""
    old = data[len(encoding.bom) :]
    _refuse_garbling(path, old, content, encoding)
    try:
        return encoding.bom + content.encode(encoding.codec), encoding
    except UnicodeEncodeError as error:
        # What is carried over may have been misread, and only the same encoding gives its bytes back.
        if _carried_over(old.decode(encoding.codec, "replace"), content):
            raise _unencodable(path, encoding, error) from None
        return content.encode(errors="replace"), Encoding()


def _carried_over(old: str, new: str) -> set[str]:
    """The characters beyond ASCII that both have."""
    return set() if old.isascii() or new.isascii() else {c for c in set(new) & set(old) if not c.isascii()}


def _refuse_garbling(path: str, old: bytes, new: str, encoding: Encoding) -> None:
    """Text that a model copies from `read` must give back the bytes that it was read from."""
    shown = old.decode(encoding.codec, "replace")
    if shown.encode(encoding.codec, "replace") == old:
        return
    for character in _carried_over(shown, new):
        if character == "\ufffd" or character.encode(encoding.codec, "ignore") not in old:
            raise ToolError(
                f"{path} has bytes that read as {character!r} in {encoding.codec} and would not be written "
                "back as they are; nothing was changed. Edit the text around them, or use bash."
            )


def _unencodable(path: str, encoding: Encoding, error: UnicodeEncodeError) -> ToolError:
    return ToolError(
        f"{path} is read as {encoding.codec}, which has no {error.object[error.start]!r}; "
        "nothing was changed. Use another character or an escape, or convert the file with bash."
    )
