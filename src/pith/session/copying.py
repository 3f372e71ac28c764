"""The entries of a fork."""

from collections.abc import Sequence
from itertools import chain

from pith.session.entries import Header, MessageEntry
from pith.session.file import SessionFile
from pith.session.log import Log
from pith.types.errors import PithError
from pith.types.json import encode
from pith.types.messages import SystemMessage


def copy(source: Log, numbers: Sequence[int], header: Header, path: str | None) -> Log:
    """Copy lines as they are. As in a new session, there is no file until something has been said."""
    lines = (source.raw(number) + b"\n" for number in numbers)
    messages = (entry.message for entry in map(source.entry, numbers) if isinstance(entry, MessageEntry))
    if path and any(not isinstance(message, SystemMessage) for message in messages):
        try:
            log = Log(SessionFile.write(path, chain([encode(header) + b"\n"], lines)))
        except OSError as error:
            raise PithError(f"Cannot write {path}: {error.strerror}") from None
        log.scan()
    else:
        log = Log()
        for line in lines:
            log.hold(line)
    log.warnings += source.warnings
    return log
