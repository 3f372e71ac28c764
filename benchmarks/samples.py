"""Seeded text and sessions for the workloads."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

_WORDS = "the a value request parser cache returns when error file line token index and of is not café →"
_WHEN = {"timestamp": "2026-01-01T00:00:00.000Z"}
_USAGE = {"input": 900, "output": 90, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 990}
_COST = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "total"), 0)


def prose(seed: int, words: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS.split(), k=words))


@cache
def code(seed: int, lines: int) -> str:
    pick = random.Random(seed).randrange
    function = 'def step_{}_{}(value):\n    return value * {} + len("a{}")\n\n'
    return "".join(function.format(seed, n, pick(999), pick(99)) for n in range(0, lines, 3))


def markdown(size: int) -> str:
    text, n = "", 0
    while len(text) < size:
        n += 1
        text += f"## Part {n}\n\n{prose(n, 60)} with **bold** and `code`.\n\n"
        text += f"- {prose(n + 1, 12)}\n- {prose(n + 2, 9)}\n\n```python\n{code(n, 18)}```\n\n"
    return text


@cache
def repository(parent: Path, files: int) -> Path:
    """Committed source files, 50 to a folder, of which one is `needle.txt`. It is made once, and shared."""
    root = parent / f"repository-{files}"
    sources = [code(seed, 60) for seed in range(100)]
    for number in range(files):
        folder = root / f"package{number // 2500}/module{number // 50}"
        if number % 50 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}.py").write_text(sources[number % 100])
    (folder / "needle.txt").write_text("a needle in a haystack\n")
    (root / "AGENTS.md").write_text(markdown(4000))
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost", "-c", "gc.auto=0"]
    env = {"PATH": os.environ["PATH"]}
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], cwd=root, env=env, check=True)
    return root


def long_session(
    path: Path, cwd: Path, turns: int, *, compact_every: int = 100, label: str = "", name: str = ""
) -> None:
    """In Pi's format: about 9 KB a turn. The label goes on the last message."""
    ending: list[tuple[str, dict[str, Any]]] = [("label", {"label": label})] * bool(label)
    ending += [("session_info", {"name": name})] * bool(name)
    with path.open("w") as file:
        header = {"type": "session", "version": 3, "id": path.stem, **_WHEN, "cwd": str(cwd)}
        print(_compact(header), file=file)
        for number, (kind, fields) in enumerate(chain(_entries(turns, compact_every), ending)):
            parent = f"{number - 1:08x}" if number else None
            if kind == "compaction":
                fields["firstKeptEntryId"] = f"{number - 40:08x}"
            elif kind == "label":
                fields["targetId"] = parent
            print(
                _compact({"type": kind, "id": f"{number:08x}", "parentId": parent, **_WHEN, **fields}),
                file=file,
            )


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _entries(turns: int, compact_every: int) -> Iterator[tuple[str, dict[str, Any]]]:
    def message(role: str, content: list[dict[str, Any]], **fields: Any) -> tuple[str, dict[str, Any]]:
        return "message", {
            "message": {"role": role, "content": content, **fields, "timestamp": 1767225600000}
        }

    def text(words: str) -> list[dict[str, Any]]:
        return [{"type": "text", "text": words}]

    by = {
        "api": "openai-completions",
        "provider": "scripted",
        "model": "model",
        "usage": _USAGE | {"cost": _COST},
    }
    sources = [code(seed, 330) for seed in range(min(turns, 50))]
    for turn in range(turns):
        if turn and turn % compact_every == 0:
            yield "compaction", {"summary": prose(turn, 400), "firstKeptEntryId": "", "tokensBefore": 200_000}
        use = {
            "type": "toolCall",
            "id": f"call_{turn}",
            "name": "read",
            "arguments": {"path": f"src/{turn}.py"},
        }
        yield message("user", text(prose(turn, 20)))
        yield message("assistant", [use], **by, stopReason="toolUse")
        yield message(
            "toolResult", text(sources[turn % 50]), toolCallId=use["id"], toolName="read", isError=False
        )
        yield message("assistant", text(prose(-turn, 60)), **by, stopReason="stop")
