"""Knowing an image by its bytes, and fitting it to what model APIs take."""

import binascii
import io
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from pith.types.errors import PithError
from pith.types.messages import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_SENDABLE = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ORIENTATION = 0x0112


class ImageFit(Struct, frozen=True):
    """A model's `inputLimits.images.resize`. `max_bytes` counts base64."""

    max_width: int = 2000
    max_height: int = 2000
    max_bytes: int = 4_718_592
    jpeg_quality: int = 80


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


def load_image(data: bytes, *, resize: bool = True, limits: Struct | None = None) -> tuple[Image, str]:
    """An image block, and a note for the model if it was scaled. A damaged image raises `PithError`.

    `limits` is the model's `input_limits.images.resize`. Large pictures take a while: use a thread.
    """
    import warnings

    from PIL import Image as pillow
    from PIL import ImageOps, UnidentifiedImageError

    mime_type = image_type(data)
    given = structs.asdict(limits) if limits else {}
    fit = ImageFit(**{name: value for name, value in given.items() if value})
    warnings.filterwarnings("ignore", module="PIL")
    try:
        picture, mended = _open(data)
        picture.load()
        rotated = picture.getexif().get(_ORIENTATION, 1) != 1
        ImageOps.exif_transpose(picture, in_place=True)
    except UnidentifiedImageError as error:
        raise PithError("The image is damaged: its header cannot be read") from error
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
        raise PithError(f"The image is damaged or too large: {error}") from error
    width, height = picture.size
    too_large = resize and (
        width > fit.max_width or height > fit.max_height or len(data) * 4 / 3 > fit.max_bytes
    )
    if too_large or rotated or mended or mime_type not in _SENDABLE:
        if picture.mode.startswith("I;16"):
            picture = picture.point(lambda level: level / 256)
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        data, mime_type = _encode(picture, fit, photo=mime_type == "image/jpeg", resize=resize)
    note = ""
    if picture.size != (width, height):
        note = (
            f"[Scaled from {width}x{height} to {picture.width}x{picture.height}: "
            f"multiply coordinates by {width / picture.width:.2f}.]"
        )
    return Image(binascii.b2a_base64(data, newline=False).decode(), mime_type), note


def _open(data: bytes) -> "tuple[Picture, bool]":
    """Like a browser, pass over a PNG's damaged metadata. The second value tells if there was any."""
    from PIL import Image as pillow
    from PIL import ImageFile, UnidentifiedImageError

    try:
        return pillow.open(io.BytesIO(data)), False
    except UnidentifiedImageError:
        ImageFile.LOAD_TRUNCATED_IMAGES = True  # only while opening: missing pixels stay an error
        try:
            picture = pillow.open(io.BytesIO(data))
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = False
        picture.info.pop("icc_profile", None)
        return picture, True


def _encode(picture: "Picture", fit: ImageFit, *, photo: bool, resize: bool) -> tuple[bytes, str]:
    """Shrinks `picture` in place until it fits. PNG keeps text sharp, so JPEG is the second choice."""
    if resize:
        picture.thumbnail((fit.max_width, fit.max_height))
    while True:
        for kind in ("jpeg",) if photo else ("png", "jpeg"):
            buffer = io.BytesIO()
            (picture if kind == "png" else picture.convert("RGB")).save(
                buffer, kind, quality=fit.jpeg_quality
            )
            if not resize or buffer.tell() * 4 / 3 <= fit.max_bytes or max(picture.size) < 16:
                return buffer.getvalue(), f"image/{kind}"
        picture.thumbnail((max(picture.size) * 3 // 4,) * 2)
