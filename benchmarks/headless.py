"""Workloads for `-p` and `--mode json`."""

import json
from statistics import median

from benchmarks import samples
from benchmarks.stage import CPU, GAP, MEMORY, START, Process, Stage, workload
from pith.testing import Reply, call

PROMPT = "system prompt and tools, bytes"


@workload("`-p hi`", {START: 4, MEMORY: 3, PROMPT: 2})
def hello(stage: Stage) -> dict[str, float]:
    stage.model.script("Hello")
    process = stage.run("-p", "hi")
    body = stage.model.requests[0].body
    prompt = len(json.dumps([body["messages"][0], body["tools"]], separators=(",", ":")))
    return {START: stage.first_request_ms(process), MEMORY: process.peak_mb, PROMPT: prompt}


def read_files(stage: Stage, count: int, *arguments: str) -> Process:
    files = [stage.write(f"{number}.py", samples.code(number, 240)[:4096]) for number in range(count)]
    calls = [call("read", path=file.name) for file in files]
    return stage.turns(calls, *arguments, expect=(f"def step_{number}_0(" for number in range(count)))


@workload("200 turns, each reading a 4 KB file", {GAP: 4, MEMORY: 5})
def reads(stage: Stage) -> dict[str, float]:
    process = read_files(stage, stage.size(200))
    return {GAP: median(stage.gaps_ms()[-50:]), MEMORY: process.peak_mb}


@workload("40 turns of `echo`", {GAP: 2})
def echoes(stage: Stage) -> dict[str, float]:
    numbers = range(stage.size(40))
    calls = [call("bash", command=f"echo said$(({number}))") for number in numbers]
    stage.turns(calls, expect=(f"said{number}" for number in numbers))
    return {GAP: median(stage.gaps_ms())}


@workload("A command that prints 200 MB", {GAP: 2, MEMORY: 4})
def flood(stage: Stage, source: str = "yes 'one line of a very talkative build log'") -> dict[str, float]:
    command = f"{source} | head -c {stage.size(200_000_000)} && touch finished"
    process = stage.turns([call("bash", command=command)], expect=[".log"])
    stage.check((stage.project / "finished").exists(), "take all the output")
    return {GAP: stage.gaps_ms()[0], MEMORY: process.peak_mb}


@workload("50,000 text deltas, `--mode json`", {CPU: 3})
def deltas(stage: Stage) -> dict[str, float]:
    stage.model.script(Reply("word " * stage.size(50_000), chunk=5))
    process = stage.run("--mode", "json", "go")
    stage.check(stage.printed().count('"text_delta"') == stage.size(50_000), "print every delta")
    return {CPU: process.cpu}


@workload("Resume 6,000 turns (55 MB)", {START: 4, MEMORY: 4})
def resume(stage: Stage) -> dict[str, float]:
    samples.long_session(path := stage.root / "long.jsonl", stage.project, stage.size(6000))
    stage.model.script("Hello again")
    process = stage.run("--session", str(path), "-p", "hi")
    stage.check(b"def step_" in stage.model.requests[0].raw, "send the earlier turns")
    return {START: stage.first_request_ms(process), MEMORY: process.peak_mb}
