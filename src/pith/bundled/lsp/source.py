"""A source file's text, and the protocol's ways of pointing into it."""

import os
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from urllib.parse import quote, unquote

from pith.api import PithError
from pith.api.workspace import Workspace, decode_text

Position = dict[str, int]  # a line from 0, and a column in UTF-16 code units
_LARGEST = 4 << 20


class Source:
    """Servers always get LF line ends and no BOM, whatever the file has."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.uri = uri_of(path)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def position(self, offset: int) -> Position:
        line = self.line_at(offset)
        units = self.text[self.starts[line] : offset].encode("utf-16-le")
        return {"line": line, "character": len(units) // 2}

    def offset(self, position: Position) -> int:
        if position["line"] >= len(self.lines):
            return len(self.text)
        units = self.lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]]
        return self.starts[position["line"]] + len(units.decode("utf-16-le", "ignore"))

    def occurrences(self, name: str) -> list[int]:
        return [match.start() for match in whole_word(name).finditer(self.text)]


def whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")


async def read_source(workspace: Workspace, path: str) -> Source:
    data = await workspace.read(path, 0, _LARGEST + 1)
    if len(data) > _LARGEST:
        raise PithError(f"{path} is over 4 MB, too large for a language server")
    if (text := decode_text(data)) is None:
        raise PithError(f"{path} is a binary file")
    return Source(path, text.replace("\r", "\n"))


def uri_of(path: str) -> str:
    return "file://" + quote(os.fsencode(path))


def path_of(uri: str) -> str:
    return unquote(uri.removeprefix("file://"), errors="surrogateescape")


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def shown(workspace: Workspace, path: str) -> str:
    return path.removeprefix(os.path.join(os.path.realpath(workspace.cwd), ""))


def at_most(count: int, items: list[str]) -> list[str]:
    return [*items[:count], f"and {len(items) - count} more"] if len(items) > count else items
