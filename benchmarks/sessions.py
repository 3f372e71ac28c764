"""Finding one's way in stored sessions, and exporting them."""

import os

from benchmarks import samples
from benchmarks.console import Console
from benchmarks.stage import MEMORY, WHOLE, Stage, workload

OPEN = "Enter to the list showing, ms"
SEARCH = "a word typed to its match showing, ms"


def _open_ms(console: Console, command: str, outcome: str) -> float:
    console.first_key_ms()
    console.rest(0.5)
    console.type(f"\x15{command}")
    console.rest(0.3)
    return console.key_ms("\r", outcome)


@workload("`/tree` on 1,000 turns", {OPEN: 1})
def tree(stage: Stage) -> dict[str, float]:
    samples.long_session(path := stage.root / "long.jsonl", stage.project, stage.size(1000), label="MARKED")
    with Console(stage, "--session", str(path)) as console:
        return {OPEN: _open_ms(console, "/tree", "MARKED")}


@workload("`/resume` among 300 sessions (55 MB)", {OPEN: 1, SEARCH: 1})
def picker(stage: Stage) -> dict[str, float]:
    (folder := stage.root / "sessions").mkdir()
    count = stage.size(300)
    for number in range(count):
        name = "zebra FOUND" if number == count // 2 else "LISTED"
        samples.long_session(path := folder / f"{number:06}.jsonl", stage.project, 20, name=name)
        os.utime(path, (number, number))
    with Console(stage, "--session-dir", str(folder)) as console:
        opened = _open_ms(console, "/resume", "LISTED")
        return {OPEN: opened, SEARCH: console.key_ms("zebra", "FOUND")}


@workload("`--export` of 1,000 turns (9 MB)", {WHOLE: 1, MEMORY: 1})
def export(stage: Stage) -> dict[str, float]:
    samples.long_session(path := stage.root / "long.jsonl", stage.project, stage.size(1000))
    process = stage.run("--export", str(path), "page.html")
    stage.check((stage.project / "page.html").stat().st_size > path.stat().st_size / 2, "export it all")
    return {WHOLE: process.lasted_ms, MEMORY: process.peak_mb}
