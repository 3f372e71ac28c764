"""Driven by another program: over RPC, and through the SDK."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import samples
from benchmarks.stage import MEMORY, TOOLS, WHOLE, Process, Stage, workload
from pith.testing import Call, Request, call


@contextmanager
def rpc(stage: Stage, *arguments: str) -> Iterator[Callable[..., float]]:
    """A function that sends a command, and gives the milliseconds until it is done."""
    process = Process(stage, "--mode", "rpc", *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    commands, records = process.popen.stdin, process.popen.stdout
    assert commands and records

    def send(type: str, expect: str = "", **fields: object) -> float:
        starts_a_run = type == "prompt" and not str(fields["message"]).startswith("/")
        last = b'"type":"agent_settled"' if starts_a_run else b'"type":"response"'
        began = time.monotonic()
        commands.write(json.dumps({"type": type, **fields}).encode() + b"\n")
        commands.flush()
        lines = [records.readline()]
        while lines[-1] and last not in lines[-1] and b'"success":false' not in lines[-1]:
            lines.append(records.readline())
        took, said = (time.monotonic() - began) * 1000, b"".join(lines)
        stage.check(b'"success":true' in said and expect.encode() in said, f"{type}: {said[-300:]!r}")
        return took

    with process.popen:
        send("get_state")
        yield send


_TRIPS = ("`get_state`, ms", "`get_messages`, ms", "`get_fork_messages`, ms", "`prompt` until settled, ms")


@workload("RPC round trips on 50 turns", dict.fromkeys(_TRIPS, 1))
def trips(stage: Stage) -> dict[str, float]:
    turns = stage.size(50)
    samples.long_session(path := stage.root / "long.jsonl", stage.project, turns, compact_every=turns)
    stage.model.otherwise = "Answered"
    with rpc(stage, "--session", str(path)) as send:
        times = (
            [send("get_state", "sessionId") for _ in range(200)],
            [send("get_messages", f"src/{turns - 1}.py") for _ in range(10)],
            [send("get_fork_messages", "entryId") for _ in range(10)],
            [send("prompt", "Answered", message="hi") for _ in range(20)],
        )
    return dict(zip(_TRIPS, map(median, times), strict=True))


@workload("Compacting 100 turns (900 KB)", {"command to response, ms": 1})
def compaction(stage: Stage) -> dict[str, float]:
    turns = stage.size(100)
    samples.long_session(path := stage.root / "long.jsonl", stage.project, turns, compact_every=turns)
    stage.model.otherwise = f"SUMMARY {samples.prose(0, 400)}"
    with rpc(stage, "--session", str(path)) as send:
        return {"command to response, ms": send("compact", "SUMMARY")}


_PYTHON = """import asyncio, sys, pith

async def one():
    async with pith.start() as agent:
        print((await agent.prompt("go")).text)

async def main():
    await asyncio.gather(*(one() for _ in range(int(sys.argv[1]))))

asyncio.run(main())
"""
_JAVASCRIPT = """const { createAgentSession } = await import(process.argv[3]);

async function one() {
  const { session } = await createAgentSession();
  await session.prompt("go");
  console.log(session.getLastAssistantText());
  session.dispose();
}

await Promise.all(Array.from({ length: Number(process.argv[2]) }, one));
"""


@workload("50 SDK sessions at once, 5 reads each", {WHOLE: 1, MEMORY: 1})
def sdk(stage: Stage) -> dict[str, float]:
    def answer(request: Request) -> Call | str:
        return "Done" if request.raw.count(b"def step_1_0(") == 5 else call("read", path="a.py")

    stage.write("a.py", samples.code(1, 240))
    stage.model.otherwise = answer
    count, installed = stage.size(50), Path(stage.program.command).resolve()
    if stage.program.name == "pith":
        script = stage.write("main.py", _PYTHON)
        process = stage.run(str(script), str(count), command=str(installed.with_name("python")))
    else:
        script = stage.write("main.mjs", _JAVASCRIPT)
        package = next(folder for folder in installed.parents if folder.name == "pi-coding-agent")
        library = package / json.loads((package / "package.json").read_text())["main"]
        process = stage.run(str(script), str(count), str(library), command=str(TOOLS / "bin/node"))
    stage.check(stage.printed().count("Done") == count, "finish every session")
    return {WHOLE: process.lasted_ms, MEMORY: process.peak_mb}
