"""Starting as users do: with a vendor's model, in a repository, with resources of their own."""

from benchmarks import samples
from benchmarks.stage import MEMORY, START, Stage, workload
from tests.support.apis import ANTHROPIC, ApiServer


@workload("`-p hi` with a catalogue model, git and AGENTS.md", {START: 4, MEMORY: 3})
def project(stage: Stage) -> dict[str, float]:
    stage.project = samples.repository(stage.shared, stage.size(500))
    stage.serve(ApiServer(ANTHROPIC, "Hello"))
    stage.configure(
        "models.json", providers={"anthropic": {"baseUrl": stage.model.url, "apiKey": "scripted"}}
    )
    stage.configure("settings.json", defaultProvider="anthropic", defaultModel="claude-sonnet-4-5")
    process = stage.run("-p", "hi")
    stage.check(b"## Part 1" in stage.model.requests[0].raw, "send AGENTS.md")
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
    stage.check("tool_0" in request.tools and b"skill-0" in request.raw, "load the resources")
    return {START: stage.first_request_ms(process)}
