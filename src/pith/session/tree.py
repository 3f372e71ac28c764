"""Views of a whole session. Nothing here recurses, since a branch can be any number of entries deep."""

from collections.abc import Iterator, Mapping, Sequence
from typing import overload

from msgspec import Raw

from pith.session.entries import Entry, Label
from pith.session.log import ROOT, Log
from pith.types.json import encode


class Entries(Sequence[Entry]):
    """Entries that stay on disk until they are reached."""

    def __init__(self, log: Log, numbers: Sequence[int]) -> None:
        self._log = log
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Entry]:
        return map(self._log.entry, self._numbers)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> "Entries": ...
    def __getitem__(self, index: int | slice) -> "Entry | Entries":
        if isinstance(index, slice):
            return Entries(self._log, self._numbers[index])
        return self._log.entry(self._numbers[index])


class Node:
    """`children` are oldest first. `entry` and `raw` are read from the file each time."""

    __slots__ = ("_log", "_number", "children", "id", "label")

    def __init__(self, log: Log, number: int, label: Label | None) -> None:
        self.id = log.ids[number]
        self.label = label
        self.children: list[Node] = []
        self._log = log
        self._number = number

    @property
    def entry(self) -> Entry:
        return self._log.entry(self._number)

    @property
    def raw(self) -> bytes:
        return self._log.raw(self._number)


def grow(log: Log, labels: Mapping[str, Label]) -> list[Node]:
    nodes = [Node(log, number, labels.get(id)) for number, id in enumerate(log.ids)]
    roots: list[Node] = []
    for node, parent in zip(nodes, log.parents, strict=True):
        (roots if parent == ROOT else nodes[parent].children).append(node)
    return roots


def to_json(roots: list[Node]) -> Raw:
    out = bytearray(b"[")
    levels = [iter(roots)]
    while levels:
        node = next(levels[-1], None)
        if node is None:
            levels.pop()
            out += b"]}" if levels else b"]"
            continue
        out += b'{"entry":' if out.endswith(b"[") else b',{"entry":'
        out += node.raw
        if label := node.label:
            out += b',"label":%b,"labelTimestamp":%b' % (encode(label.label), encode(label.timestamp))
        out += b',"children":['
        levels.append(iter(node.children))
    return Raw(out)
