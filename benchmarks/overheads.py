"""What history, MCP servers and undo cost, measured against pith without them."""

import time
from statistics import median

from benchmarks import samples
from benchmarks.embedding import rpc
from benchmarks.headless import read_files
from benchmarks.mcp import SERVER
from benchmarks.stage import Stage, workload
from pith.testing import Call, Request, call

TURN = "cost of a turn, times"
STARTING = "start to first request, times"
ADDED = "added to a prompt, ms"


@workload("Turn 5,000 against turn 50, at equal context", {TURN: 1.2}, alone=True)
def history(stage: Stage) -> dict[str, float]:
    def gap_after(turns: int) -> float:
        samples.long_session(path := stage.root / f"{turns}.jsonl", stage.project, turns)
        read_files(stage, 100, "--session", str(path))
        return median(stage.gaps_ms())

    # A compaction keeps ten turns, so both contexts have fifty.
    return {TURN: gap_after(stage.size(50) * 100 + 40) / gap_after(50)}


@workload("Five cached MCP servers against none", {STARTING: 1.1}, alone=True)
def cached(stage: Stage) -> dict[str, float]:
    servers = {f"server{number}": SERVER for number in range(stage.size(5))}
    stage.configure("mcp.json", mcpServers=servers)
    stage.run("mcp", "list")
    ratios = []
    for _ in range(7):
        stage.configure("mcp.json", mcpServers=servers)
        with_them = stage.first_request_ms(stage.turns([], expect=["server0"]))
        (stage.agent_dir / "mcp.json").unlink()
        ratios.append(with_them / stage.first_request_ms(stage.turns([], expect=())))
    return {STARTING: median(ratios)}


@workload("Undo in a 50,000-file repository, model taking 0.5 s", {ADDED: 100}, alone=True)
def undo(stage: Stage) -> dict[str, float]:
    def think(request: Request) -> Call | str:
        time.sleep(0.5)
        return "Done" if request.messages[-1]["role"] == "tool" else call("bash", command="echo a >> notes")

    def prompt_ms(enabled: bool) -> float:
        stage.configure("settings.json", pith={"undo": {"enabled": enabled}})
        with rpc(stage) as send:
            _first, *later = (send("prompt", "Done", message="go") for _ in range(4))
            if enabled:
                send("prompt", message="/undo")
        stage.check(notes.read_text() == "a\n" * (3 if enabled else 4), "undo the last prompt")
        notes.unlink()
        return median(later)

    stage.project = samples.repository(stage.shared, stage.size(50_000))
    stage.model.otherwise = think
    notes = stage.project / "notes"
    return {ADDED: prompt_ms(True) - prompt_ms(False)}


_FIRST_CALLS = {
    "added to a prompt that reads, ms": call("bash", command="cat notes"),
    "added to a prompt that writes a file, ms": call("write", path="notes", content="written\n"),
    "added to a prompt whose command writes, ms": call("bash", command="echo a >> notes"),
}


@workload("The same in a new process, model taking no time", dict.fromkeys(_FIRST_CALLS, 100), alone=True)
def restart(stage: Stage) -> dict[str, float]:
    def prompt_ms(first: Call, *, enabled: bool) -> float:
        stage.configure("settings.json", pith={"undo": {"enabled": enabled}})
        stage.write(notes, "mine\n")
        return stage.turns([first], "-c", expect=()).lasted_ms

    stage.project = samples.repository(stage.shared, stage.size(50_000))
    notes = stage.project / "notes"
    prompt_ms(call("bash", command="exit"), enabled=True)  # takes the first snapshot
    added = {}
    for figure, first in _FIRST_CALLS.items():
        added[figure] = median(
            -prompt_ms(first, enabled=False) + prompt_ms(first, enabled=True) for _ in range(5)
        )
        stage.run("-c", "-p", "/undo")
        stage.check(notes.read_text() == "mine\n", "undo the last prompt")
    notes.unlink()
    return added
