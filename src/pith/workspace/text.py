"""Between a file's bytes and its text."""

import codecs
import re

from msgspec import Struct

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"]
_EAST_ASIAN = ["cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"]
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])
_SAMPLE = 8000
# A few accents fit many encodings, and are then most often Western. Another must score this much higher.
_LEAD = 0.08
_SMALLER_LEADS = {"cp1250": 0.02, "cp1254": 0.02, "cp932": 0.0}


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
    if b"\0" in data[:_SAMPLE]:
        # In wide text the NULs belong to ASCII characters. One stray NUL would pass for Chinese.
        return _guess(data[:_SAMPLE], _WIDE) if data.count(0, 0, _SAMPLE) * 20 > len(data[:_SAMPLE]) else None
    if data.isascii():
        return Encoding()
    try:
        data.decode()
    except UnicodeDecodeError as error:
        start = data.rfind(b"\n", 0, max(error.start - _SAMPLE, 0)) + 1
        start = max(start, error.start - 2 * _SAMPLE)
    else:
        return Encoding()
    sample = [line for line in data[start : start + 100 * _SAMPLE].splitlines(True) if not line.isascii()]
    # A line is hardly ever valid UTF-8 by chance, so a few stray bytes do not make it another encoding.
    valid = sum(map(_mostly_utf8, sample))
    if 2 * valid >= len(sample):
        return Encoding()
    return _guess(b"".join(sample)[: 4 * _SAMPLE], _CODE_PAGES + _EAST_ASIAN)


def _mostly_utf8(line: bytes) -> bool:
    text = line.decode(errors="ignore")
    invalid = len(line) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) > 4 * invalid


def _guess(sample: bytes, candidates: list[str]) -> Encoding | None:
    import chardet

    scores = {
        codecs.lookup(guess["encoding"]).name: guess["confidence"]
        for guess in chardet.detect_all(
            sample,
            ignore_threshold=True,
            include_encodings=candidates,
            no_match_encoding=candidates[0],
            prefer_superset=True,
            compat_names=False,
        )
        if guess["encoding"]
    }
    if not scores:
        return None
    codec = max(scores, key=scores.__getitem__)
    doubtful = codec in _CODE_PAGES or (codec in _EAST_ASIAN and not re.search(rb"[\x80-\xff]{4}", sample))
    if doubtful and scores[codec] - scores.get("cp1252", 0) < _SMALLER_LEADS.get(codec, _LEAD):
        codec = "cp1252"
    text = sample.decode(codec, "replace").encode()
    controls = len(text) - len(text.translate(None, _CONTROLS))
    return None if b"\0" in text or controls > len(text) / 50 else Encoding(codec)


def decode_text(data: bytes) -> str | None:
    """The text of a file in any common encoding, with LF line ends and no BOM. None for binary data."""
    encoding = encoding_of(data)
    if encoding is None:
        return None
    text = data[len(encoding.bom) :].decode(encoding.codec, "replace")
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
