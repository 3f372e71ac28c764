"""Session files written line by line, as other programs write them."""

import json
from pathlib import Path

from pith.types.messages import text_of

WHEN = "2026-03-01T10:00:00.000Z"
USAGE = {
    "input": 100,
    "output": 10,
    "cacheRead": 5,
    "cacheWrite": 0,
    "totalTokens": 115,
    "cost": {"input": 0.25, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0.25},
}


class Script:
    """Each entry follows the one before, unless `leaf` is changed."""

    def __init__(self, cwd="/", id="sample", version=3):
        self.rows = [{"type": "session", "version": version, "id": id, "timestamp": WHEN, "cwd": str(cwd)}]
        self.leaf = None

    def add(self, type, **fields):
        id = f"e{len(self.rows)}"
        self.rows.append({"type": type, "id": id, "parentId": self.leaf, "timestamp": WHEN, **fields})
        self.leaf = id
        return id

    def message(self, role, **fields):
        return self.add("message", message={"role": role, **fields, "timestamp": 1})

    def user(self, text):
        return self.message("user", content=[{"type": "text", "text": text}])

    def reply(self, *blocks, **fields):
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        usual = {
            "api": "openai-completions",
            "provider": "mock",
            "model": "m",
            "usage": USAGE,
            "stopReason": "stop",
        }
        return self.message("assistant", content=content, **usual | fields)

    def tool(self, name, arguments, output, **fields):
        call = f"call{len(self.rows)}"
        self.reply(
            {"type": "toolCall", "id": call, "name": name, "arguments": arguments}, stopReason="toolUse"
        )
        content = [{"type": "text", "text": output}]
        return self.message(
            "toolResult", toolCallId=call, toolName=name, content=content, **{"isError": False} | fields
        )

    def chat(self, *texts):
        return [(self.reply if place % 2 else self.user)(text) for place, text in enumerate(texts)]

    def lines(self):
        return [json.dumps(row, separators=(",", ":")).encode() + b"\n" for row in self.rows]

    def save(self, path, lines=None):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(b"".join(lines or self.lines()))
        return str(path)


def rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().split(b"\n") if line]


def said(session):
    """The text of each message in the context."""
    return [
        getattr(m, "summary", None) or text_of(getattr(m, "content", "")) for m in session.context.messages
    ]
