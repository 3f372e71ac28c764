import random

from pith.workspace import MARKER, Scrubber

SECRETS = ["sk-abc123-long", "sk-abc123", "abab12abab"]
PIECES = [
    "x",
    "é",
    "日",
    "\n",
    "\r",
    "\r\n",
    "\0",
    "\x1b[1;31m",
    "\x1b]0;t\x07",
    "\x9b",
    "sk-",
    "ab",
    *SECRETS,
]


def scrubbed(chunks, eager=False):
    scrubber = Scrubber(SECRETS)
    return "".join(scrubber.feed(chunk, eager=eager) for chunk in chunks) + scrubber.finish()


def pieces_of(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def test_the_result_does_not_depend_on_how_output_is_split():
    chance = random.Random(1)
    for _ in range(2000):
        data = "".join(chance.choices(PIECES, k=20)).encode()
        whole = scrubbed([data])
        assert scrubbed(pieces_of(data, chance.randint(1, 9))) == whole
        assert whole.replace("\n", "").isprintable()
        assert not any(secret in whole for secret in SECRETS)


def test_a_secret_is_hidden_wherever_an_endless_line_is_cut():
    for secret in SECRETS:
        for size in range(1, 20):
            assert scrubbed(pieces_of(f"<{secret}>é".encode() * 3, size), eager=True) == f"<{MARKER}>é" * 3


def test_any_number_of_colours_is_removed():
    assert scrubbed([b"".join(b"\x1b[38;5;%dmx\x1b[m" % n for n in range(256))]) == "x" * 256


def test_a_progress_bar_leaves_its_last_state():
    frames = b"".join(b"\r\x1b[K%d" % n for n in range(100_000))
    assert scrubbed(pieces_of(b"a\n" + frames + b"\nb", 4096)) == "a\n99999\nb"
    assert scrubbed([b"1%\x1b[1G2%\x1b[G3%\nb\bbo\bold"]) == "3%\nbold"
