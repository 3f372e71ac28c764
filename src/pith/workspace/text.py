"""Between a file's bytes and its text."""

import codecs

from msgspec import Struct

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Encoding(Struct, frozen=True):
    codec: str = "utf-8"
    bom: bytes = b""


def encoding_of(data: bytes) -> Encoding | None:
    """None for binary data."""
    for bom, codec in _BOMS:
        if data.startswith(bom):
            return Encoding(codec, bom)
    if b"\0" not in data:
        try:
            data.decode()
            return Encoding()
        except UnicodeDecodeError:
            pass
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    return Encoding(best.encoding) if best else None


def decode_text(data: bytes) -> str | None:
    """The text of a file in any common encoding, without its BOM. None for binary data."""
    encoding = encoding_of(data)
    return data[len(encoding.bom) :].decode(encoding.codec, "replace") if encoding else None
