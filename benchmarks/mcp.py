"""MCP calls to the reference server, and codemode scripts."""

from statistics import median

from benchmarks import samples
from benchmarks.stage import TOOLS, Stage, workload
from pith.testing import Reply, call

SERVER = {"command": str(TOOLS / "bin/mcp-server-everything")}
RESULT = "start to the first result, ms"
FIRST = "the first call alone, ms"
LATER = "later calls, ms"


@workload("40 MCP calls over stdio", {RESULT: 1, FIRST: 1, LATER: 1})
def mcp(stage: Stage) -> dict[str, float]:
    stage.configure("mcp.json", mcpServers={"everything": SERVER | {"exposure": "direct"}})
    stage.turns([], expect=["mcp__everything__echo"])  # as on any day but the first
    numbers = range(stage.size(40))
    calls = [call("mcp__everything__echo", message=f"said{number}") for number in numbers]
    process = stage.turns(calls, expect=(f"Echo: said{number}" for number in numbers))
    first, *later = stage.gaps_ms()
    result = (stage.model.requests[1].received - process.started) * 1000
    return {RESULT: result, FIRST: first, LATER: median(later)}


WRITTEN = "the first call, after 1.5 s of writing it, ms"


@workload("An MCP call that a model writes at 50 tokens a second", {RESULT: 1, WRITTEN: 1})
def mcp_written(stage: Stage) -> dict[str, float]:
    stage.configure("mcp.json", mcpServers={"everything": SERVER | {"exposure": "direct"}})
    stage.turns([], expect=["mcp__everything__echo"])
    message = "said " * 56
    stage.model.script(
        Reply(calls=[call("mcp__everything__echo", message=message)], chunk=4, delay=0.02), "Done"
    )
    process = stage.run("-p", "go")
    stage.check(f"Echo: {message}".encode() in stage.model.requests[1].raw, "send the result to the model")
    return {RESULT: (stage.model.requests[1].received - process.started) * 1000, WRITTEN: stage.gaps_ms()[0]}


_SCRIPTS = ("the first script, ms", "later scripts, ms", "200 reads in one, ms", "sorting 50,000 rows, ms")


@workload("Codemode", dict.fromkeys(_SCRIPTS, 1))
def codemode(stage: Stage) -> dict[str, float]:
    stage.write("a.py", source := samples.code(1, 240))
    reads, rows = stage.size(200), stage.size(50_000)
    scripts = [(f"return 'sum' + ({n} + 1)", f"sum{n + 1}") for n in range(6)]
    scripts.append(
        (
            f"let size = 0; for (let n = 0; n < {reads}; n++)"
            "size += (await tools.read({path: 'a.py'})).length; return 'size' + size",
            f"size{reads * len(source)}",
        )
    )
    scripts.append(
        (
            f"const rows = Array.from({{length: {rows}}}, (_, n) => ({{id: n * 7919 % {rows}}}));"
            "return 'top' + JSON.parse(JSON.stringify(rows)).sort((a, b) => b.id - a.id)[0].id",
            f"top{rows - 1}",
        )
    )
    calls = [call("codemode", code=code) for code, _ in scripts]
    stage.turns(calls, "--tools", "read,codemode", expect=(result for _, result in scripts))
    first, *later, reading, sorting = stage.gaps_ms()
    return dict(zip(_SCRIPTS, (first, median(later), reading, sorting), strict=True))
