"""Knowing an image by its bytes, and fitting it to what model APIs take."""

import binascii
import io
from typing import TYPE_CHECKING

from pith.types.errors import PithError
from pith.types.messages import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_SIDE = 2000
MAX_BYTES = 3_500_000  # under 5 MB as base64
_SENDABLE = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ORIENTATION = 0x0112


def image_type(data: bytes) -> str | None:
    """The MIME type, if these are the first bytes of an image."""
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")) and b"\0" in data[:1024]:
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    if data.startswith(b"BM") and data[15:18] == b"\0\0\0":
        return "image/bmp"
    if data.startswith((b"II*\0", b"MM\0*")):
        return "image/tiff"
    return None


def load_image(data: bytes, *, resize: bool = True) -> tuple[Image, str]:
    """An image block, and a note for the model if it was scaled. A damaged image raises `PithError`.

    Large pictures take a while: call this in a thread.
    """
    import warnings

    from PIL import Image as pillow
    from PIL import ImageOps, UnidentifiedImageError

    mime_type = image_type(data)
    warnings.filterwarnings("ignore", module="PIL")
    try:
        picture: Picture = pillow.open(io.BytesIO(data))
        picture.load()
        rotated = picture.getexif().get(_ORIENTATION, 1) != 1
        ImageOps.exif_transpose(picture, in_place=True)
    except UnidentifiedImageError as error:
        raise PithError("The image is damaged: its header cannot be read") from error
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
        raise PithError(f"The image cannot be decoded: {error}") from error
    width, height = picture.size
    too_large = resize and (max(width, height) > MAX_SIDE or len(data) > MAX_BYTES)
    if too_large or rotated or mime_type not in _SENDABLE:
        if picture.mode.startswith("I;16"):
            picture = picture.point(lambda level: level / 256)
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        data, mime_type = _encode(picture, photo=mime_type == "image/jpeg", resize=resize)
    note = ""
    if picture.size != (width, height):
        note = (
            f"[Scaled from {width}x{height} to {picture.width}x{picture.height}: "
            f"multiply coordinates by {width / picture.width:.2f}.]"
        )
    return Image(binascii.b2a_base64(data, newline=False).decode(), mime_type), note


def _encode(picture: "Picture", *, photo: bool, resize: bool) -> tuple[bytes, str]:
    """Shrinks `picture` in place until it fits. PNG keeps text sharp, so JPEG is the second choice."""
    side = MAX_SIDE
    while True:
        if resize:
            picture.thumbnail((side, side))
        for kind in ("jpeg",) if photo else ("png", "jpeg"):
            buffer = io.BytesIO()
            (picture if kind == "png" else picture.convert("RGB")).save(buffer, kind, quality=85)
            if not resize or buffer.tell() <= MAX_BYTES:
                return buffer.getvalue(), f"image/{kind}"
        side = side * 3 // 4
