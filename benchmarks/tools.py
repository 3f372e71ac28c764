"""The built-in tools on large inputs."""

import random
from statistics import median

from benchmarks import samples
from benchmarks.headless import flood
from benchmarks.stage import GAP, MEMORY, Stage, workload
from pith.testing import call


@workload("200 MB of coloured output", {GAP: 2, MEMORY: 4})
def coloured(stage: Stage) -> dict[str, float]:
    return flood(stage, r"yes $'\e[32mPASSED\e[0m tests/\e[1mtest_parser.py\e[0m in \e[38;5;208m3 ms\e[0m'")


@workload("200 MB of multibyte output", {GAP: 2, MEMORY: 4})
def multibyte(stage: Stage) -> dict[str, float]:
    return flood(stage, "yes '✅ тест пройден, 测试通过 🎉 in a talkative build log'")


@workload("200 MB of binary output", {GAP: 2, MEMORY: 4})
def binary(stage: Stage) -> dict[str, float]:
    (stage.root / "noise").write_bytes(random.Random(0).randbytes(10_000_000))
    return flood(stage, "while cat ../noise; do :; done")


@workload("Edits in a 2 MB Python file", {"exact, ms": 1, "with other quotes, ms": 1, MEMORY: 1})
def edits(stage: Stage) -> dict[str, float]:
    lines = stage.size(100_000)
    file = stage.write("big.py", samples.code(1, lines))
    places = [f"def step_1_{lines // 36 * 3 * n}(value):\n" for n in range(1, 11)]
    for place in places[5:]:
        file.write_text(file.read_text().replace(place, f"{place[:-1]}  # “quoted”\n"))
    olds = places[:5] + [f'{place[:-1]}  # "quoted"\n' for place in places[5:]]
    calls = [
        call("edit", path="big.py", edits=[{"oldText": old, "newText": f"{old}    edited()\n"}])
        for old in olds
    ]
    process = stage.turns(calls, expect=())
    stage.check(file.read_text().count("edited()") == 10, "make the edits")
    gaps = stage.gaps_ms()
    return {"exact, ms": median(gaps[:5]), "with other quotes, ms": median(gaps[5:]), MEMORY: process.peak_mb}


_SEARCHES = {
    "`grep`, one match, ms": (call("grep", pattern="needle in a hay[a-z]+"), "needle in a haystack"),
    "`grep`, to its limit, ms": (call("grep", pattern="step_7_", context=2), "def step_7_3("),
    "`find`, one match, ms": (call("find", pattern="*.txt"), "/needle.txt"),
    "`find`, by folder, ms": (call("find", pattern="**/module7/*.py"), "module7/file350.py"),
    "`find`, to its limit, ms": (call("find", pattern="*.py"), "/file"),
}


@workload("Searching 50,000 files", dict.fromkeys(_SEARCHES, 1))
def searches(stage: Stage) -> dict[str, float]:
    stage.project = samples.repository(stage.shared, stage.size(50_000))
    calls, found = zip(*list(_SEARCHES.values()) * 3, strict=True)
    stage.turns(calls, "--tools", "grep,find", expect=found)
    gaps = stage.gaps_ms()
    return {figure: median(gaps[n :: len(_SEARCHES)]) for n, figure in enumerate(_SEARCHES)}
