"""The protocol's reference server, over both transports."""

import json
import subprocess

import pytest
from support.home import wait_for
from support.mcp import configure, free_port, value
from support.outside import program

from pith.testing import call


def serve(home, port):
    command, env = program("mcp-server-everything"), home.env | {"PORT": str(port)}
    process = home.start("streamableHttp", command=command, env=env, stdout=subprocess.DEVNULL)
    while b"listening" not in (line := process.stderr.readline()):
        assert line, "the server ended"
    return process


@pytest.fixture(params=["stdio", "http"])
def entry(request, home):
    if request.param == "stdio":
        return {"command": program("mcp-server-everything"), "args": ["stdio"]}
    serve(home, port := free_port())
    return {"url": f"http://127.0.0.1:{port}/mcp"}


def test_direct_calls_resources_and_prompts(home, model, entry):
    configure(home, ev=entry | {"exposure": "direct"})
    uri = "demo://resource/dynamic"
    model.script(
        [
            call("mcp__ev__get_sum", a=2, b=3),
            call("mcp__ev__get_sum", a="two"),
            call("mcp__ev__get_tiny_image"),
            call("mcp__ev__get_roots_list"),
            call("mcp__ev__trigger_long_running_operation", duration=0.3, steps=3),
            call("mcp__ev__get_resource_links", count=1),
            call("mcp__ev__toggle_simulated_logging"),
            call("list_mcp_resources"),
            call("list_mcp_resource_templates", server="ev"),
            call("read_mcp_resource", server="ev", uri=f"{uri}/text/1"),
            call("read_mcp_resource", server="ev", uri=f"{uri}/blob/1"),
            call("read_mcp_resource", server="ev", uri="demo://nothing"),
        ],
        "done",
        "fine",
    )
    events = home.events("go", "/mcp__ev__args_prompt state=Texas 'El Paso'")
    last = model.requests[-1]
    total, invalid, _, roots, slow, link, _, resources, templates, text, blob, absent = last.texts("tool")
    assert "is 5" in total
    assert invalid.startswith("Invalid arguments")
    assert b"data:image/png;base64," in last.raw
    assert home.project.as_uri() in roots
    assert "completed" in slow
    progress = [
        e["partialResult"]["content"][0]["text"] for e in events if e["type"] == "tool_execution_update"
    ]
    assert progress[:2] == ["1/3", "2/3"]
    assert 'For read_mcp_resource, the server is "ev"' in link
    assert {item["server"] for item in json.loads(resources)["resources"]} == {"ev"}
    assert len(json.loads(templates)["resourceTemplates"]) == 2
    assert text.startswith("Resource 1")
    assert "bytes: " in blob
    assert "answered with the error" in absent
    assert "El Paso, Texas" in last.texts("user")[-1]
    assert " [ev] " in (home.agent_dir / "mcp.log").read_text()


def test_scripts(home, entry):
    configure(home, ev=entry)
    signatures, sums, weather, resource, hits = value(
        home,
        """return [
          await api("ev"),
          await Promise.all([...Array(100).keys()].map(
            async a => (await tools.mcp__ev__get_sum({a, b: 1})).content[0].text)),
          await tools.mcp__ev__get_structured_content({location: "Chicago"}),
          await tools.read_mcp_resource({server: "ev", uri: "demo://resource/dynamic/text/2"}),
          await searchTools("add up two numbers", {namespace: "ev", limit: 1}),
        ]""",
        arguments=(),
    )
    assert "tools.mcp__ev__get_sum({a: number /* First number */; b: number" in signatures
    assert sums == [f"The sum of {a} and 1 is {a + 1}." for a in range(100)]
    assert set(weather) == {"content", "structuredContent"}
    assert resource["contents"][0]["text"].startswith("Resource 2")
    assert hits[0]["name"] == "mcp__ev__get_sum"


def test_it_lists_what_pi_lists(home, entry):
    configure(home, ev=entry)
    ours, pis = (json.loads(run("mcp", "list", "--json").stdout)["servers"][0] for run in (home.run, home.pi))
    assert {key: ours[key] for key in pis} == pis


def test_an_http_server_that_restarts_costs_one_call(home, model):
    process = serve(home, port := free_port())
    configure(home, ev={"url": f"http://127.0.0.1:{port}/mcp", "exposure": "direct"})
    echo = call("mcp__ev__echo", message="hi")

    def restart(request):
        process.kill()
        wait_for(lambda: process.poll() is not None)
        serve(home, port)
        return echo

    model.script(echo, restart, echo, "done")
    home.run("-p", "go")
    before, lost, after = model.requests[-1].texts("tool")
    assert (before, after) == ("Echo: hi", "Echo: hi")
    assert "was not repeated" in lost


def test_resources_are_listed_before_any_server_has_run(home, odd):
    configure(
        home, odd=odd.entry(), ev={"command": program("mcp-server-everything")}, gone={"command": "nope"}
    )
    listed = value(home, "return tools.list_mcp_resources()")
    assert {item["server"] for item in listed["resources"]} == {"ev"}
    assert [error.split('"')[1] for error in listed["errors"]] == ["gone"]
