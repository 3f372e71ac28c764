"""Every entry of a session, by number. Memory holds only the links; bodies are read when asked for."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from pith.session.entries import UNREADABLE, Entry, OtherEntry, decoder, parse_entry
from pith.session.file import SessionFile
from pith.types.json import Record, decode, encode

ROOT = -1  # the parent of an entry that has none

# How Pi and pith begin nearly every line. Matching it spares a long session's worth of JSON parsing.
_MESSAGE = rb'\{"type": ?"message", ?"id": ?"([-0-9A-Za-z_]++)", ?"parentId": ?"([-0-9A-Za-z_]++)"'
_ENTRY = rb'\{"type":"\w+","(?:id":"[-\w]+","parentId|customType)":'


class _Link(Record, frozen=True):
    type: str
    id: str
    parent_id: str | None = None
    custom_type: object = None


def _link_of(line: bytes) -> _Link | None:
    try:
        link: _Link = decode(line, decoder(_Link))
    except UNREADABLE:
        return None
    return link


class Log:
    """Entries are numbered in order of arrival, so a parent's number is below its child's."""

    def __init__(self, file: SessionFile | None = None) -> None:
        self.file = file
        self.warnings: list[str] = []
        self.ids: list[str] = []
        self.parents: list[int] = []
        self.numbers: dict[str, int] = {}  # a lost entry's id leads to the entry that stands in for it
        self.marks: dict[str, list[int]] = defaultdict(list)  # all but messages, by type or "custom:TYPE"
        self.unsaved: dict[int, bytes] = {}
        self.end = 0  # the file is indexed up to here
        self._offsets: list[int] = []
        self._sizes: list[int] = []
        self._relinked: set[int] = set()
        self._damaged: set[int] = set()  # offsets

    def __len__(self) -> int:
        return len(self.ids)

    def id_of(self, number: int) -> str | None:
        return None if number == ROOT else self.ids[number]

    def path_to(self, number: int) -> list[int]:
        path, parents = [], self.parents
        while number != ROOT:
            path.append(number)
            number = parents[number]
        path.reverse()
        return path

    def scan(self) -> None:
        """Index what the file holds beyond `end`. A message that follows the line above is taken on trust."""
        assert self.file
        message_start = re.compile(_MESSAGE).match
        ids, numbers, offset = self.ids, self.numbers, self.end
        parents, offsets, sizes = self.parents, self._offsets, self._sizes
        above, trusted = None, False
        for line in self.file.lines(offset):
            size = len(line)
            match = message_start(line)
            if match and match[2] == above:
                above, trusted = match[1], True
                parents.append(len(ids) - 1)
                numbers[entry_id := above.decode()] = len(ids)
                ids.append(entry_id)
                offsets.append(offset)
                sizes.append(size)
            else:
                if trusted:
                    self._verify_last()
                above, trusted = self._index(line, offset), False
            offset += size
        if trusted:
            self._verify_last()
        self.end = offset

    def _verify_last(self) -> None:
        """A break in the chain, or its end, is where damage shows."""
        line = self.stored(len(self) - 1)
        if not _link_of(line):
            del self.numbers[self.ids.pop()], self.parents[-1], self._sizes[-1]
            self._index(line, self._offsets.pop())

    def _index(self, line: bytes, offset: int) -> bytes | None:
        """Take a line with care, and return its entry's id."""
        link, start = _link_of(line), 0
        if not link and line.strip():
            self._report_damage(offset)
            if lost := re.match(_MESSAGE, line):
                self.numbers.setdefault(lost[1].decode(), self._parent(lost[2].decode()))
            # A crash can take a line's end with it, and leave a whole entry after the remains.
            start = max([line.rfind(b"\0") + 1, *(found.start() for found in re.finditer(_ENTRY, line))])
            link = _link_of(line[start:])
        if not link or link.type == "session":
            return None
        self._add(link, offset + start, len(line) - start)
        return link.id.encode()

    def _parent(self, parent_id: str | None) -> int:
        """An entry whose parent was lost follows the one before it, so that history stays in context."""
        if parent_id is None:
            return ROOT
        if parent_id not in self.numbers and not self._damaged:
            self.warn(f"entry {parent_id} is missing; the rest of the session is kept")
        return self.numbers.setdefault(parent_id, len(self) - 1)

    def _add(self, link: _Link, offset: int, size: int) -> int:
        number, parent = len(self), self._parent(link.parent_id)
        if self.id_of(parent) != link.parent_id:
            self._relinked.add(number)
        if link.type != "message":
            self.marks[f"custom:{link.custom_type}" if link.type == "custom" else link.type].append(number)
        self.numbers[link.id] = number
        self.ids.append(link.id)
        self.parents.append(parent)
        self._offsets.append(offset)
        self._sizes.append(size)
        return number

    def _report_damage(self, offset: int) -> None:
        if offset not in self._damaged:
            self._damaged.add(offset)
            if len(self._damaged) <= 3:
                self.warn(f"skipped a damaged line at byte {offset:,}; the rest of the session is kept")

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.file.path}: {text}" if self.file else text)

    def hold(self, line: bytes) -> int:
        """Add an entry that is in memory only, until `save`."""
        number = self._add(decode(line, decoder(_Link)), 0, len(line))
        self.unsaved[number] = line
        return number

    def catch_up(self) -> bool:
        """Index the entries that another program has appended, and say if there were any."""
        count = len(self)
        if self.file and self.file.writable and self.file.status().st_size > self.end:
            self.scan()
        return len(self) > count

    def save(self) -> None:
        """Append the held entries. Those that do not fit stay held."""
        assert self.file
        for number, line in list(self.unsaved.items()):
            self._offsets[number] = offset = self.file.append(line)
            del self.unsaved[number]
            if offset > self.end + 1:
                self._index_between(self.end, offset)
            self.end = offset + len(line)

    def _index_between(self, start: int, end: int) -> None:
        assert self.file
        for line in self.file.read(start, end - start).split(b"\n"):
            self._index(line, start)
            start += len(line) + 1

    def save_as(self, path: str, header: bytes) -> None:
        """Write every entry to a new file, and go on in that one."""
        sizes = [len(header)]

        def lines() -> Iterator[bytes]:
            yield header
            for number in range(len(self)):
                line = self.stored(number).rstrip() + b"\n"
                sizes.append(len(line))
                yield line

        old, self.file = self.file, SessionFile.write(path, lines())
        self.end, *self._sizes = sizes
        for number, size in enumerate(self._sizes):
            self._offsets[number] = self.end
            self.end += size
        self.unsaved.clear()
        if old:
            old.close()

    def stored(self, number: int) -> bytes:
        """The entry's bytes, unchecked."""
        if number in self.unsaved:
            return self.unsaved[number]
        assert self.file
        return self.file.read(self._offsets[number], self._sizes[number])

    def entry(self, number: int) -> Entry:
        """A line that turns out to be damaged gives an opaque entry, which holds the tree together."""
        line = self.stored(number)
        try:
            entry = parse_entry(line)
        except UNREADABLE:
            return self._stand_in(number)
        if number in self._relinked:
            return msgspec.structs.replace(entry, parent_id=self.id_of(self.parents[number]))
        return entry

    def raw(self, number: int) -> bytes:
        """The entry as valid JSON with every field that it was stored with, and no line end."""
        line = self.stored(number).strip()
        try:
            line.decode()
            fields = decoder(dict[str, msgspec.Raw]).decode(line)
        except UNREADABLE:
            try:
                return encode({**decode(line, decoder(dict)), "parentId": self.id_of(self.parents[number])})
            except UNREADABLE:
                return encode(self._stand_in(number))
        if number in self._relinked:
            return encode({**fields, "parentId": self.id_of(self.parents[number])})
        return line

    def _stand_in(self, number: int) -> OtherEntry:
        self._report_damage(self._offsets[number])
        return OtherEntry(self.ids[number], self.id_of(self.parents[number]), "", "damaged")
