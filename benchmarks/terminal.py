"""Workloads for the terminal."""

from statistics import median

from benchmarks import samples
from benchmarks.console import Console
from benchmarks.stage import CPU, Stage, workload
from pith.testing import Reply, call

FIRST_KEY = "start to a typed key showing, ms"
IDLE = "idle memory, MB"
KEY = "key to paint, ms"
_LAST_WORD = "THATSALL"


@workload("Terminal", {FIRST_KEY: 3, IDLE: 2.5})
def idle(stage: Stage) -> dict[str, float]:
    with Console(stage) as console:
        first_key = console.first_key_ms()
        console.rest(2)
        return {FIRST_KEY: first_key, IDLE: console.resident_mb()}


@workload("Terminal on the long session", {FIRST_KEY: 3, KEY: 2})
def typing(stage: Stage) -> dict[str, float]:
    samples.long_session(path := stage.root / "long.jsonl", stage.project, stage.size(6000))
    with Console(stage, "--session", str(path)) as console:
        first_key = console.first_key_ms()
        console.rest(1.5)
        return {FIRST_KEY: first_key, KEY: median(map(console.key_ms, "αβγδεζηθικλμνξπρστυφχψω"))}


def _cpu_to_the_last_word(stage: Stage) -> dict[str, float]:
    with Console(stage, "go") as console:
        console.expect(_LAST_WORD)
        console.rest(0.3)
        return {CPU: console.cpu_seconds()}


@workload("Terminal, 30 KB of Markdown and code", {CPU: 3})
def streaming(stage: Stage) -> dict[str, float]:
    stage.model.script(Reply(samples.markdown(stage.size(30_000)) + _LAST_WORD, chunk=12, delay=0.002))
    return _cpu_to_the_last_word(stage)


@workload("Terminal, a 1,500-line `write` call", {CPU: 3})
def writing(stage: Stage) -> dict[str, float]:
    write = call("write", path="big.py", content=samples.code(1, stage.size(1500)))
    stage.model.script(Reply(calls=[write], chunk=24, delay=0.002), _LAST_WORD)
    return _cpu_to_the_last_word(stage)
