"""Naming a new session, and finding the header and entries of a stored one."""

import os
import re

from pith.session.entries import VERSION, Header, parse_header, timestamp
from pith.session.file import SessionFile
from pith.session.log import Log
from pith.types.errors import PithError
from pith.types.json import encode
from pith.types.messages import now_ms


def new_header(cwd: str, id: str | None, parent: str | None) -> Header:
    if id is not None and not re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,198}[A-Za-z0-9])?", id, re.ASCII):
        raise PithError(
            f"{id!r} cannot be a session id: use up to 200 letters, digits, '.', '_' and '-',"
            " with a letter or digit at each end"
        )
    return Header(version=VERSION, id=id or _uuid7(), timestamp=timestamp(), cwd=cwd, parent_session=parent)


def _uuid7() -> str:
    time, noise = f"{now_ms():012x}", os.urandom(10).hex()
    return f"{time[:8]}-{time[8:]}-7{noise[:3]}-{'89ab'[int(noise[3], 16) % 4]}{noise[4:7]}-{noise[7:19]}"


def path_for(header: Header, directory: str) -> str:
    """An imported header can hold anything, so only plain characters reach the name."""
    name = f"{header.timestamp.replace('.', '-')}_{header.id}"[:240]
    name = "".join(c if c.isascii() and (c.isalnum() or c in "._") else "-" for c in name)
    return unused(os.path.abspath(os.path.join(directory, name + ".jsonl")))


def unused(path: str) -> str:
    """The path, or if that is taken one like it."""
    return f"{path.removesuffix('.jsonl')}-{os.urandom(2).hex()}.jsonl" if os.path.lexists(path) else path


def id_in_name(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl").split("_", 1)[-1]


def load(path: str, cwd: str, *, writable: bool) -> tuple[Header, Log]:
    """`cwd` serves where the file records none. A file that is no session is left untouched."""
    try:
        log = Log(SessionFile.open(path, writable=writable))
    except OSError as error:
        hint = f". Work on a copy: pith --fork {path}" if writable and os.path.isfile(path) else ""
        raise PithError(f"Cannot open the session {path}: {error.strerror}{hint}") from None
    try:
        return _index(log, cwd, writable), log
    except BaseException:
        assert log.file
        log.file.close()
        raise


def _index(log: Log, cwd: str, writable: bool) -> Header:
    assert log.file
    path = log.file.path
    for line in log.file.lines():
        log.end += len(line)
        if line.strip():
            header = parse_header(line)
            break
    else:
        if not writable:
            raise PithError(f"{path} is empty")
        header = new_header(cwd, None, None)
        log.save_as(os.path.realpath(path), encode(header) + b"\n")
        return header

    if header is None:
        log.end = 0
        log.scan()
        if not any(log.parents[number] == number - 1 for number in range(1, len(log))):
            raise PithError(f"{path} is not a session file: expected Pi's JSON Lines, in UTF-8")
        log.warn(f"the header is damaged, so the working folder is taken to be {cwd}")
        return Header(version=VERSION, id=id_in_name(path), timestamp=timestamp(), cwd=cwd)
    if header.version < VERSION:
        _upgrade(log, header.version, writable)
    else:
        log.scan()
    return header


def _upgrade(log: Log, version: int, writable: bool) -> None:
    """As Pi does, rewrite an old file in place. One that is only being read goes to a nameless copy."""
    import tempfile

    from pith.session.foreign import upgrade

    old = log.file
    assert old
    if writable:
        log.file = SessionFile.write(os.path.realpath(old.path), upgrade(old.lines(), version))
    else:
        with tempfile.TemporaryDirectory() as folder:
            log.file = SessionFile.write(os.path.join(folder, "copy"), upgrade(old.lines(), version))
    log.file.path, log.file.writable, log.end = old.path, writable, 0
    old.close()
    log.scan()
