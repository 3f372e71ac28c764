"""Between a file's bytes and its text."""

import codecs
import io
from contextlib import suppress
from itertools import islice

from msgspec import Struct

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
_LEGACY = [
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
]
_SAMPLE_BYTES = 8000
_SAMPLE_LINES = 500
# A word or two fits many encodings. Added to chardet's scores, these give a near tie to a common one.
_HEAD_STARTS = {"cp1252": 0.075, "cp932": 0.075, "cp1250": 0.055, "cp1254": 0.055, "gb18030": 0.055}


class Encoding(Struct, frozen=True):
    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def wide(self) -> bool:
        """Whether even ASCII takes several bytes."""
        return self.codec in _WIDE

    @property
    def lossless(self) -> str:
        """The error handler with which invalid bytes survive decoding and encoding."""
        return "surrogatepass" if self.wide else "surrogateescape"


def encoding_of(data: bytes) -> Encoding | None:
    """The encoding of a file or of its first part. None for binary data."""
    for bom, codec in _BOMS:
        if data.startswith(bom):
            return Encoding(codec, bom)
    if b"\0" in data[:_SAMPLE_BYTES]:
        guess = _guess(data[:_SAMPLE_BYTES], ["utf-8", *_WIDE, *_LEGACY])
        return guess if guess and guess.wide else None
    if data.isascii() or _is_utf8(data):
        return Encoding()
    lines = (line for line in io.BytesIO(data) if not line.isascii())
    return _guess(b"".join(islice(lines, _SAMPLE_LINES)), _LEGACY)


def _is_utf8(data: bytes) -> bool:
    """A stray byte must not get another encoding's characters written into a UTF-8 file."""
    with suppress(UnicodeDecodeError):
        return bool(data.decode())
    text = data.decode(errors="ignore")
    stray = len(data) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= 3 * stray


def _guess(sample: bytes, candidates: list[str]) -> Encoding | None:
    import chardet

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_STARTS.get(guess["encoding"] or "", 0))
    return Encoding(best["encoding"]) if best["encoding"] else None


def decode_text(data: bytes) -> str | None:
    """The text of a file in any common encoding, with LF line ends and no BOM. None for binary data."""
    encoding = encoding_of(data)
    if encoding is None:
        return None
    text = data[len(encoding.bom) :].decode(encoding.codec, "replace")
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
