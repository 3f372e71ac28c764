import base64
import io
import json
import os
import random
import tracemalloc

import pytest
from PIL import Image

from pith.bundled.tools.reading import Window
from pith.testing import call

TEXTS = [
    ("latin-1", "# café naïve\nx = 1\n"),
    ("latin-1", "Größe: 5 °C ± 2\nSeñor\n"),
    ("latin-1", "température = 20°C\n"),
    ("latin-1", "ÄÖÜ äöü ß\n"),
    ("cp1252", "“hello” – it’s €5\n"),
    ("shift_jis", "# 日本語の表示\nx = 1\n"),
    ("shift_jis", "名前 = 1\n"),
    ("euc_jp", "# これは日本語のコメントです\n"),
    ("gbk", "# 这是一个中文注释\n"),
    ("big5", "# 這是一個中文註解\n"),
    ("euc_kr", "# 안녕하세요 세계입니다\n"),
    ("cp1251", "# Привет, мир\n"),
    ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy\n"),
    *(
        (codec, "héllo 上\nworld\u2028😀\n")
        for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")
    ),
]


@pytest.mark.parametrize(("codec", "text"), TEXTS)
async def test_any_encoding_and_line_end_gives_the_text(home, use, codec, text):
    for newline in ("\n", "\r\n", "\r"):
        home.write("a.txt", text.replace("\n", newline).encode(codec))
        assert (await use("read", path="a.txt")).text == text


@pytest.mark.parametrize(("codec", "text"), TEXTS)
async def test_one_foreign_comment_in_a_page_of_code(home, use, codec, text):
    code = "".join(f"def step_{n}(value):\n    return value + {n}  # the next one\n" for n in range(60))
    path = home.write("a.py", (code + text + code).encode(codec))
    assert (await use("read", path="a.py")).text == code + text + code
    await use("edit", path="a.py", oldText=text, newText=text * 2)
    assert path.read_bytes() == (code + text * 2 + code).encode(codec)


@pytest.mark.parametrize("text", ["# café naïve", "température = 20°C", "ÄÖÜ äöü ß", "déjà vu"])
async def test_a_few_letters_that_fit_several_encodings_survive_an_edit(home, use, text):
    path = home.write("a.txt", f"{text} old\n".encode("latin-1"))
    shown = (await use("read", path="a.txt")).text
    await use("edit", path="a.txt", oldText=shown, newText=shown.replace("old", "new"))
    assert path.read_bytes() == f"{text} new\n".encode("latin-1")


async def test_utf16_appended_to_plain_text_is_not_taken_for_the_whole(home, use):
    home.write("a.log", b"plain\n" * 2000 + "appended\n".encode("utf-16"))
    result = await use("read", path="a.log")
    assert result.is_error and "NUL" in result.text


async def test_a_stray_byte_does_not_garble_utf8(home, use):
    home.write("a.txt", "日本語\nhéllo\n".encode() + b"\xff\n")
    assert (await use("read", path="a.txt")).text == "日本語\nhéllo\n\ufffd\n"


async def test_the_encoding_may_show_only_far_into_the_file(home, use):
    home.write("a.txt", b"plain\n" * 400_000 + "déjà vu\n".encode("latin-1"))
    assert (await use("read", path="a.txt", offset=400_001)).text == "déjà vu\n"


async def test_ranges(home, use):
    home.write("a.txt", "".join(f"{n}\n" for n in range(1, 3001)))
    whole = await use("read", path="a.txt")
    assert whole.text.endswith("\n2000\n\n[Lines 1-2000 of 3000. Use offset=2001 to go on.]")
    assert whole.details["truncation"]["truncatedBy"] == "lines"
    assert (await use("read", path="a.txt", offset=3, limit=2)).text.startswith("3\n4\n\n[Lines 3-4 of 3000.")
    assert (await use("read", path="@a.txt", offset="2999", limit=5.0)).text == "2999\n3000\n"
    assert "has 3000 lines" in (await use("read", path="a.txt", offset=3001)).text


def test_a_window_is_a_slice_however_the_file_is_chunked():
    chance = random.Random(1)
    for _ in range(3000):
        data = bytes(chance.choices(b"ab\n", k=chance.randrange(30)))
        first, count, step = (chance.randint(1, 8) for _ in range(3))
        window = Window(first, count)
        for start in range(0, len(data), step):
            window.feed(data[start : start + step])
        window.finish()
        lines = data.splitlines(keepends=True)
        assert (window.lines, window.total) == (lines[first - 1 :][:count], len(lines))


async def test_following_the_offsets_gives_every_line_once(home, use):
    lines = [f"{n} " + "é" * (n * 37 % 900) for n in range(600)]
    home.write("a.txt", "\n".join(lines))
    got = []
    while len(got) < len(lines):
        text = (await use("read", path="a.txt", offset=len(got) + 1)).text.partition("\n\n[")[0]
        assert len(text.encode()) <= 50 * 1024
        got += text.split("\n")
    assert got == lines


async def test_a_huge_file_streams_and_a_huge_line_is_clipped(home, use):
    home.write("a.txt", b"x" * 5_000_000 + b"\nafter\n" + (b"y" * 99 + b"\n") * 600_000 + b"last\n")
    tracemalloc.start()
    start, end = await use("read", path="a.txt", limit=2), await use("read", path="a.txt", offset=600_003)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert start.text.startswith("x" * 2000 + "… [line clipped]\nafter\n")
    assert end.text == "last\n"
    assert peak < 15_000_000


async def test_what_is_not_text_is_refused(home, use):
    os.mkfifo(home.project / "pipe")
    home.write("a.bin", random.Random(0).randbytes(4000))
    home.write("broken.png", b"\x89PNG\r\n\x1a\nnonsense")
    home.write("nul.txt", "# Café notes\n\nWritten by Jürgen Müller, the editor.\0\nLine two\n")
    reasons = {
        "nul.txt": "NUL",
        "pipe": "not a regular file",
        "/dev/zero": "not a regular file",
        ".": "directory",
        "a.bin": "binary",
        "broken.png": "damaged",
        "absent": "No such file",
    }
    for path, reason in reasons.items():
        result = await use("read", path=path)
        assert result.is_error and reason in result.text


def picture(size, kind, mode="RGB", **options):
    buffer = io.BytesIO()
    Image.new(mode, size).save(buffer, kind, **options)
    return buffer.getvalue()


def opened(result):
    return Image.open(io.BytesIO(base64.b64decode(result.content[1].data)))


async def test_images_are_known_by_their_bytes(home, use):
    home.write("x.png", "<html></html>")
    assert [block.text for block in (await use("read", path="x.png")).content] == ["<html></html>"]
    for kind in ("png", "jpeg", "gif", "webp"):
        data = home.write("x.txt", picture((9, 9), kind)).read_bytes()
        image = (await use("read", path="x.txt")).content[1]
        assert (image.mime_type, base64.b64decode(image.data)) == (f"image/{kind}", data)


@pytest.mark.parametrize(
    ("kind", "mode"), [("png", "P"), ("png", "I;16"), ("png", "LA"), ("jpeg", "CMYK"), ("bmp", "1")]
)
async def test_a_large_image_is_scaled(home, use, kind, mode):
    home.write("x", picture((3000, 300), kind, mode))
    result = await use("read", path="x")
    assert opened(result).size == (2000, 200)
    assert "1.50" in result.text
    assert result.structured_content["data"] == result.content[1].data


async def test_damaged_metadata_is_dropped_but_missing_pixels_are_refused(home, use):
    data = picture((300, 300), "png", dpi=(72, 72))
    home.write("metadata.png", data.replace(b"pHYs\0", b"pHYs\1"))
    assert opened(await use("read", path="metadata.png")).size == (300, 300)
    home.write("cut.png", data[: len(data) // 2])
    assert "damaged" in (await use("read", path="cut.png")).text


async def test_a_photo_is_turned_upright_and_found_by_its_typed_name(home, use):
    exif = Image.Exif()
    exif[0x0112] = 6
    home.write("Shot 9.41\u202fAM.jpg", picture((40, 20), "jpeg", exif=exif))
    assert opened(await use("read", path="Shot 9.41 AM.jpg")).size == (20, 40)


def sent_images(home):
    home.tool(call("read", path="x.png"))
    text = json.dumps(home.model.requests[-1].messages)
    encoded = [part.partition('"')[0] for part in text.split(";base64,")[1:]]
    return [Image.open(io.BytesIO(base64.b64decode(data))).size for data in encoded]


def test_image_settings(home):
    home.write("x.png", picture((2500, 100), "png"))
    home.configure_model(inputLimits={"images": {"resize": {"maxWidth": 500}}})
    assert sent_images(home) == [(500, 20)]
    home.settings(images={"autoResize": False})
    assert sent_images(home) == [(2500, 100)]
    home.settings(images={"blockImages": True})
    assert sent_images(home) == []
