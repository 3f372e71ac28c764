"""Inline images, by kitty's protocol or iTerm2's."""

import base64
import io
import math

from PIL import Image

from pith.term.capabilities import ImageProtocol
from pith.term.screen import Raw

_CELL_WIDTH, _CELL_HEIGHT = 9, 18  # in pixels; only their ratio matters much
_CHUNK = 4096


def image_lines(data: str, protocol: ImageProtocol, columns: int, rows: int, margin: int = 0) -> list[str]:
    """Finished lines that show a base64 image within a box of cells, or none if it cannot be read."""
    png = io.BytesIO()
    try:
        with Image.open(io.BytesIO(base64.b64decode(data))) as image:
            scale = min(1, columns * _CELL_WIDTH / image.width, rows * _CELL_HEIGHT / image.height)
            columns = max(1, round(image.width * scale / _CELL_WIDTH))
            rows = max(1, math.ceil(round(image.height * scale / _CELL_HEIGHT, 3)))
            image.thumbnail((2 * columns * _CELL_WIDTH, 2 * rows * _CELL_HEIGHT))
            image.convert("RGBA").save(png, "PNG", compress_level=1)
    except (OSError, ValueError, Image.DecompressionBombError):
        return []
    payload = base64.b64encode(png.getvalue()).decode()  # encoded here, so it holds nothing else
    if protocol == "iterm2":
        draw = f"\x1b]1337;File=inline=1;size={png.tell()};width={columns};height={rows}:{payload}\a"
    else:
        draw = "".join(
            f"\x1b_G{'' if at else f'a=T,f=100,q=2,C=1,c={columns},r={rows},'}"
            f"m={int(at + _CHUNK < len(payload))};{payload[at : at + _CHUNK]}\x1b\\"
            for at in range(0, len(payload), _CHUNK)
        )
    # Blank rows come first, so that any scrolling is over before the image is drawn upward into them.
    return [*[""] * rows, Raw(f"\x1b7\x1b[{rows}A{' ' * margin}{draw}\x1b8")]
