"""The bounded record of the calls that one tool call made to other tools."""

from typing import Any

from pith.types.json import encode
from pith.types.usage import Usage

_MAX_RECORDS = 256
_MAX_ARGUMENT_BYTES = 8192


class NestedCalls:
    def __init__(self) -> None:
        self.usage: Usage | None = None
        self._records: list[dict[str, Any]] = []
        self._count = 0

    def begin(self, parent_id: str, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        self._count += 1
        record: dict[str, Any] = {"id": f"{parent_id}/{self._count}", "name": name, "status": "unfinished"}
        if self._count <= _MAX_RECORDS:
            size = len(encode(arguments))
            record |= {"arguments": arguments} if size <= _MAX_ARGUMENT_BYTES else {"argumentsBytes": size}
            self._records.append(record)
        return record

    def add_usage(self, usage: Usage | None) -> None:
        if usage:
            self.usage = self.usage + usage if self.usage else usage

    def summary(self) -> dict[str, Any] | None:
        return {"calls": self._records, "complete": self._count <= _MAX_RECORDS} if self._count else None
