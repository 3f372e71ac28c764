"""Workloads for `-p` and `--mode json`."""

import json
from statistics import median

from benchmarks import samples
from benchmarks.stage import Stage, workload
from pith.testing import Reply, call

START = "start to first request, ms"
MEMORY = "peak memory, MB"
GAP = "reply to next request, ms"
CPU = "CPU, s"
PROMPT = "system prompt and tools, bytes"


@workload("`-p hi`", {START: 4, MEMORY: 3, PROMPT: 2})
def hello(stage: Stage) -> dict[str, float]:
    stage.model.script("Hello")
    process = stage.run("-p", "hi")
    body = stage.model.requests[0].body
    prompt = len(json.dumps([body["messages"][0], body["tools"]], separators=(",", ":")))
    return {START: stage.first_request_ms(process), MEMORY: process.peak_mb, PROMPT: prompt}


@workload("200 turns, each reading a 4 KB file", {GAP: 4, MEMORY: 5})
def reads(stage: Stage) -> dict[str, float]:
    for number in range(stage.size(200)):
        stage.model.script(
            call("read", path=stage.write(f"{number}.py", samples.code(number, 240)[:4096]).name)
        )
    stage.model.script("Done")
    process = stage.run("-p", "go")
    return {GAP: median(stage.gaps_ms()[-50:]), MEMORY: process.peak_mb}


@workload("40 turns of `echo`", {GAP: 2})
def echoes(stage: Stage) -> dict[str, float]:
    stage.model.script(*(call("bash", command=f"echo {number}") for number in range(stage.size(40))), "Done")
    stage.run("-p", "go")
    return {GAP: median(stage.gaps_ms())}


@workload("A command that prints 200 MB", {GAP: 2, MEMORY: 4})
def flood(stage: Stage) -> dict[str, float]:
    command = f"yes 'one line of a very talkative build log' | head -c {stage.size(200_000_000)}"
    stage.model.script(call("bash", command=command), "Done")
    process = stage.run("-p", "go")
    return {GAP: stage.gaps_ms()[0], MEMORY: process.peak_mb}


@workload("50,000 text deltas, `--mode json`", {CPU: 3})
def deltas(stage: Stage) -> dict[str, float]:
    stage.model.script(Reply("word " * stage.size(50_000), chunk=5))
    return {CPU: stage.run("--mode", "json", "go").cpu}


@workload("Resume 6,000 turns (55 MB)", {START: 4, MEMORY: 4})
def resume(stage: Stage) -> dict[str, float]:
    samples.long_session(path := stage.root / "long.jsonl", stage.project, stage.size(6000))
    stage.model.script("Hello again")
    process = stage.run("--session", str(path), "-p", "hi")
    return {START: stage.first_request_ms(process), MEMORY: process.peak_mb}


_PYTHON_EXTENSION = '''from pith.api import Extension
ext = Extension()

@ext.tool
def tool_NUMBER(text: str) -> str:
    """Repeat a text."""
    return text
'''
_TYPESCRIPT_EXTENSION = """export default function (pi: any) {
  pi.registerTool({
    name: "tool_NUMBER", label: "Repeat", description: "Repeat a text.",
    parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    execute: async (_id: string, given: any) => ({ content: [{ type: "text", text: given.text }] }),
  });
}
"""


@workload("100 skills, 50 templates, 10 extensions", {START: 3})
def resources(stage: Stage) -> dict[str, float]:
    def document(name: str, seed: int) -> str:
        return f"---\nname: {name}\ndescription: {samples.prose(seed, 30)}\n---\n{samples.markdown(3000)}"

    for n in range(stage.size(100)):
        stage.write(stage.agent_dir / f"skills/skill-{n}/SKILL.md", document(f"skill-{n}", n))
    for n in range(stage.size(50)):
        stage.write(stage.agent_dir / f"prompts/template-{n}.md", document(f"template-{n}", n))
    suffix, source = (
        ("py", _PYTHON_EXTENSION) if stage.program.name == "pith" else ("ts", _TYPESCRIPT_EXTENSION)
    )
    for n in range(stage.size(10)):
        stage.write(stage.agent_dir / f"extensions/{n}.{suffix}", source.replace("NUMBER", str(n)))
    stage.model.script("Hello")
    process = stage.run("-p", "hi")
    request = stage.model.requests[0]
    if "tool_0" not in request.tools or b"skill-0" not in request.raw:
        raise RuntimeError(f"{stage.program.name} did not load the resources")
    return {START: stage.first_request_ms(process)}
