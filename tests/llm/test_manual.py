"""The examples in docs/llm.md run, against servers on loopback."""

import re
import sys

from support.apis import ANTHROPIC, GOOGLE, ApiServer, client
from support.outside import ROOT

from pith.testing import Reply, call

STREAMING, TOOLS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "llm.md").read_text(), re.S)


def test_the_streaming_example(home):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000}
    with ApiServer(ANTHROPIC, Reply("Scattering.", usage=usage)) as server:
        local = f"Providers(); providers.register('anthropic', {{'baseUrl': '{server.url}'}})"
        guard = f"assert model.base_url == '{server.url}'; messages = "
        script = STREAMING.replace("Providers()", local).replace("messages = ", guard)
        assert local in script and guard in script
        done = home.run("-c", script, command=sys.executable, env={"ANTHROPIC_API_KEY": "test-key"})
    assert done.stdout == "Scattering.\n$0.0180\n"
    assert server.requests[0].headers["x-api-key"] == "test-key"


async def test_the_tools_example():
    names = {}
    exec(TOOLS, names)
    with ApiServer(GOOGLE, call("clock"), "It is noon.") as server:
        async with client() as llm:
            assert await names["ask_the_time"](llm, server.model()) == "It is noon."
    assert b'"output":"Noon"' in server.requests[1].raw
