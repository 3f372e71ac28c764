"""Inputs with which scripts/fuzz.py once broke a parser."""

import pytest
from fuzz.targets import TARGETS

FINDINGS = [
    ("sse", b"\n\xef\xbb\xbfdata:"),
    (
        "openai-responses",
        b'{"type":"response.output_item.done","item":{"type":"message","id":[{}],"content":[{"text":"H"}]}}\n'
        b'{"type":"response.completed","response":{}}',
    ),
    ("errors", b"1 Oct 20206 7:2"),
    ("errors", b"1 Oct 2777770206 7:2"),
    ("errors", b'\n{"retryDelay":"%bs"}' % (b"9" * 400)),
    ("errors", b"\n" + b"[" * 600 + b"]" * 600),
    ("command-line", b"-e\n--"),
    ("shell", b"t<<b"),
    ("shell", b'"my"\\ file'),
    ("settings", b"\x1e"),
    ("settings", b" \0\0\0\0\0\0\0" * 2),
    ("diff", b"9" * 37 + b" a"),
    ("output", b"\xc2\xc2\x9b\x97"),
    ("glob", b"[" + b"*" * 90 + b"!/y"),
    ("glob", b"*?" * 16 + b"x" * 40 + b"{y}"),
    ("ignore", b"*\x1da\n!"),
    ("lsp", b'Content-Length:=\n{"id":1,"error":[{}]}'),
]


@pytest.mark.parametrize("target, data", FINDINGS, ids=lambda value: value[:24])
def test_what_fuzzing_found_stays_mended(target, data):
    TARGETS[target][0](data)


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_holds_for_its_seeds(target):
    check, seeds = TARGETS[target]
    for seed in seeds:
        check(seed)
