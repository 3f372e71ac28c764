"""An emulated screen as a PNG, in DejaVu Sans Mono."""

from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont

_NAMES = ("default", "background", "red", "green", "brown", "blue", "magenta", "cyan")
DARK = dict(
    zip(_NAMES, ["dcdfe4", "1b1e24", "e8787f", "98c379", "e5c07b", "6cb2f2", "c68ee8", "5fc1cc"], strict=True)
)
LIGHT = dict(
    zip(_NAMES, ["24292f", "ffffff", "cf222e", "1a7f37", "9a6700", "0969da", "8250df", "1b7c83"], strict=True)
)
_WIDTH, _HEIGHT, _MARGIN = 15, 32, 30


@cache
def _font(bold, italic):
    style = "Bold" * bold + "Oblique" * italic
    return ImageFont.truetype(f"DejaVuSansMono{'-' * bool(style)}{style}.ttf", 25)


def draw(rows, path, palette=DARK):
    def color(name):
        return ImageColor.getrgb("#" + palette.get(name, name))

    size = (len(rows[0]) * _WIDTH + 2 * _MARGIN, len(rows) * _HEIGHT + 2 * _MARGIN)
    image = Image.new("RGB", size, color("background"))
    pen = ImageDraw.Draw(image)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            left, top = _MARGIN + x * _WIDTH, _MARGIN + y * _HEIGHT
            ink, paper = color(cell.fg), color("background" if cell.bg == "default" else cell.bg)
            if cell.blink:  # faint
                ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True))
            if cell.reverse:
                ink, paper = paper, ink
            pen.rectangle((left, top, left + _WIDTH - 1, top + _HEIGHT - 1), paper)
            if cell.data == "│":
                pen.line((left + 7, top, left + 7, top + _HEIGHT), ink, 2)
            elif "⠀" <= cell.data <= "⣿":  # the monospaced face has no Braille
                pen.text((left - 2, top), cell.data, ink, ImageFont.truetype("DejaVuSans.ttf", 24))
            else:
                pen.text((left, top + 1), cell.data, ink, _font(cell.bold, cell.italics))
            if cell.underscore:
                pen.line((left, top + _HEIGHT - 4, left + _WIDTH, top + _HEIGHT - 4), ink)
    image.save(path, optimize=True)
