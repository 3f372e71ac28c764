"""What must hold for any bytes that a provider sends, or that a session's file holds."""

import json
import os
import re
import tempfile
from contextlib import suppress

from support.apis import APIS, BEDROCK, body_for, frame, model_for, sse, stream
from support.decoding import decode
from support.session_files import Script

from pith.bundled.export.page import page
from pith.llm.arguments import parse_arguments, parse_partial
from pith.llm.codecs.frames import Frames
from pith.llm.errors import from_response
from pith.llm.sse import EventStream
from pith.session import Session
from pith.session.entries import MessageEntry, parse_entry
from pith.testing import Reply, call
from pith.types.errors import PithError, ProviderError
from pith.types.json import encode
from pith.types.messages import UserMessage


def pieces(data):
    size = len(data) % 7 + 1
    return [data[at : at + size] for at in range(0, len(data), size)]


def read_all(framing, chunks):
    found = []
    try:
        for chunk in chunks:
            for event in framing.feed(chunk):
                found.append(event)
        found += framing.close()
    except ProviderError:
        found.append(None)
    return found


def event_stream(data):
    """However it is split, the events are those that the standard gives."""
    expected, fields = [], []
    for line in re.split(rb"\r\n|\r|\n", data.removeprefix(b"\xef\xbb\xbf") + b"\n\n"):
        if line.startswith(b"data:"):
            fields.append(line[5:].removeprefix(b" "))
        elif fields and not line:
            expected.append(b"\n".join(fields))
            fields = []
    assert read_all(EventStream(), [data]) == read_all(EventStream(), pieces(data)) == expected


def frames(data):
    """Splitting changes nothing, nor does any header under a correct checksum do harm."""
    assert read_all(Frames(), [data]) == read_all(Frames(), pieces(data))
    (event,) = read_all(Frames(), pieces(frame("any", {}, headers=data)))
    assert json.loads(event)["body"] == {}


def events_of(api):
    """A reply as a line of JSON for each event, which is the form that the `reply` targets take."""
    data = stream(api, Reply("Hi é", [call("read", path="a"), call("ls")], "Hm", chunk=8))
    if api == BEDROCK:
        return b"\n".join(Frames().feed(data))
    return b"\n".join(EventStream().feed(data))


def reply(api, data):
    """Whatever arrives, failed or not, can be stored, read back and sent on to any API."""
    chunks = []
    for line in data.split(b"\n"):
        if api != BEDROCK:
            chunks.append(b"data: %b\n\n" % line)
            continue
        with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
            event = json.loads(line)
            chunks.append(frame(event["type"], event["body"], "exception" if event["failed"] else "event"))
    message, events, failure = decode(api, *chunks)
    encode(events)
    assert (message.stop_reason == "pending") == bool(failure)
    stored = encode(MessageEntry("a", None, "", message))
    assert json.loads(encode(parse_entry(stored))) == json.loads(stored)
    for receiver in {api, APIS[len(data) % len(APIS)]}:
        body_for(model_for(receiver), [UserMessage("Hi"), message, UserMessage("More")])


def error_body(data):
    """One short printable line, and a wait that can be waited."""
    header, _, body = data.partition(b"\n")
    for status in (200, 400, 404, 429, 500):
        error = from_response(status, {"retry-after": header.decode("latin-1")}, body, "http://host")
        assert str(error).isprintable() and len(str(error)) < 700
        assert round(error.retry_after or 0) >= 0


def tool_arguments(data):
    """What is accepted can be stored, and valid JSON is taken as it stands."""
    text = data.decode(errors="replace")
    parsed = parse_arguments(text)
    for arguments in (parsed, parse_partial(text)):
        assert arguments is None or isinstance(json.loads(encode(arguments)), dict)
    with suppress(ValueError, RecursionError):
        if parsed is not None and isinstance(plain := json.loads(text), dict):
            assert json.loads(encode(plain)) == json.loads(encode(parsed))


def sample_session():
    script = Script()
    first, _ = script.chat("one", "two")
    result = script.tool("read", {"path": "a"}, "text")
    script.add("context_edit", targetId=result, replacement={"content": "less"})
    script.add("compaction", summary="notes", firstKeptEntryId=result, tokensBefore=9)
    script.add("label", targetId=first, label="start")
    script.add("branch_summary", summary="tried", fromId=first)
    script.add("custom_message", customType="note", content="hi", display=True)
    script.add("session_info", name="name")
    script.chat("three", "four")
    return b"".join(script.lines())


def session_file(data):
    """A file is refused untouched, or it can be shown, sent and added to without changing its past."""
    with tempfile.TemporaryDirectory() as folder:
        with open(path := os.path.join(folder, "session.jsonl"), "wb") as file:
            file.write(data)
        try:
            session = Session.open(path, folder)
        except PithError:
            with open(path, "rb") as file:
                assert file.read() == data
            return
        with session:
            json.loads(encode([session.raw_tree(), session.raw_entries(), session.stats()]))
            session.fork(folder, None)
            b"".join(page(session, ""))
            added = session.add_message(UserMessage("More"))
            model = model_for(APIS[len(data) % len(APIS)])
            body = body_for(model, session.context.messages)
        with Session.open(path, folder) as again:
            assert (again.leaf_id, body_for(model, again.context.messages)) == (added.id, body)


EVENT_STREAMS = [b"\xef\xbb\xbfdata: a\r\ndata:b\r\n\r\n: note\n", sse({"type": "ping"}, "[DONE]")]
ERROR_BODIES = [
    b'30\n{"error":{"message":"slow down","code":429,"metadata":{"raw":"x"}}}',
    b"Wed, 21 Oct 2026 07:28:00 GMT\n<html><title>Bad gateway</title>",
    b'\n[{"error":{"details":[{"retryDelay":"1.5s"}]},"detail":["a"],"message":"b"}]',
]
