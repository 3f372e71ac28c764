"""Between a file's bytes and its text."""

import codecs
import io
from itertools import islice

from msgspec import Struct

_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
]
_SAMPLE_BYTES = 8000  # in which, as for git, a NUL marks a file as binary
_SAMPLE_LINES = 500
# A word or two fits many encodings. Added to chardet's scores, these give a near tie to a common one.
_HEAD_STARTS = {
    "cp1252": 0.075,
    "cp932": 0.075,
    "cp1250": 0.055,
    "cp1254": 0.055,
    "gb18030": 0.055,
    "big5hkscs": 0.04,
}
_PIECE = 1 << 16  # one wide character slows the decoding of all the text that it is in


class Encoding(Struct, frozen=True):
    """A codec that writes no BOM and has a fixed byte order, so that it can encode a part of a file."""

    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def wide(self) -> bool:
        """Whether even ASCII takes several bytes."""
        return self.codec.startswith(("utf-16", "utf-32"))

    @property
    def lossless(self) -> str:
        """The error handler with which invalid bytes survive decoding and encoding."""
        return "surrogatepass" if self.wide else "surrogateescape"


def encoding_of(data: bytes) -> Encoding | None:
    """The encoding of a file or of its first part. None for binary data."""
    codec: str | None = "utf-8"
    has_nul = 0 in data[:_SAMPLE_BYTES]
    if has_nul or not _is_utf8(data):
        codec = _guess(data[:_SAMPLE_BYTES] if has_nul else _beyond_ascii(data))
    if codec is None:
        return None
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if data[0] == 0xFF else "-be"
    bom = "\ufeff".encode(codec := codec.removesuffix("-sig"), "ignore")
    encoding = Encoding(codec, bom if data.startswith(bom) else b"")
    fits = (has_nul or encoding.bom) if encoding.wide else not has_nul
    return encoding if fits else None


def _guess(sample: bytes) -> str | None:
    import chardet

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_STARTS.get(guess["encoding"] or "", 0))
    return best["encoding"]


def _beyond_ascii(data: bytes) -> bytes:
    """The lines that tell: chardet takes a page of code with one Russian comment for English."""
    return b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), _SAMPLE_LINES))


def _is_utf8(data: bytes) -> bool:
    """Spares nearly every start the import of chardet, which takes as long as all the rest.

    A stray byte is allowed: it must not get another encoding's characters written into a UTF-8 file.
    """
    pieces = (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
    stray, beyond_ascii = len(data), 0
    for text in codecs.iterdecode(pieces, "utf-8", "ignore"):
        stray -= len(text.encode())
        beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
    return beyond_ascii >= 3 * stray


def decode_text(data: bytes) -> str | None:
    """The text of a file in any common encoding, with LF line ends and no BOM. None for binary data."""
    encoding = encoding_of(data)
    if encoding is None:
        return None
    text = data[len(encoding.bom) :].decode(encoding.codec, "replace")
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
