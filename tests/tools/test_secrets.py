import json
import re
from pathlib import Path

import pytest
from support.home import wait_for

from pith.api import BashExecutionUpdate
from pith.api.workspace import MARKER
from pith.testing import call

KEY = "sk-ant-Zq81xVb27LmPq0Tt55aa"
STORED = "sk-or-Hh42kkY7u1Ww93nnB0c6"


@pytest.fixture(autouse=True)
def credentials(home, monkeypatch):
    home.env["ANTHROPIC_API_KEY"] = KEY
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    home.write(home.agent_dir / "auth.json", {"openrouter": {"type": "api_key", "key": STORED}})
    home.settings(defaultProvider="scripted", defaultModel="model")


def test_no_part_of_a_credential_reaches_model_screen_session_or_log(home):
    home.write(".env", f"A=1\nKEY={KEY}\n")
    home.write("long.txt", "x" * 1985 + KEY + "y" * 60_000 + "\n" + "z" * 485 + KEY + "\n")
    home.write("AGENTS.md", f"Use {KEY}")
    split = 'K=$ANTHROPIC_API_KEY; printf %s "${K:0:14}"; sleep .3; printf "\\e[1m%s\\n" "${K:14}"'
    calls = [
        call("bash", command="env"),
        call("read", path=str(home.agent_dir / "auth.json")),
        call("bash", command=split),
        call("bash", command="yes $ANTHROPIC_API_KEY | tr -d '\\n' | head -c $((27 * 1000000))"),
        call("bash", command="(sleep .3; env; echo ended) &"),
        call("read", path="long.txt"),
        call("grep", pattern="zz"),
        call("edit", path=".env", oldText="A=1", newText="A=2"),
        call("edit", path=".env", oldText="KEY=sk-other", newText=""),
    ]
    home.model.script(calls, "done")
    events = home.events("--tools", "read,edit,bash,grep", "go")
    texts = home.model.requests[-1].texts("tool")
    background = Path(re.search(r"/\S+\.log", texts[4])[0])
    wait_for(lambda: "ended" in background.read_text())
    assert f"ANTHROPIC_API_KEY={MARKER}" in texts[0] and MARKER in texts[1] and texts[2] == MARKER + "\n"
    stored = [path.read_text() for path in (*home.session_files(), *background.parent.iterdir())]
    for text in (json.dumps(events), home.model.requests[-1].raw.decode(), *stored):
        for part in (KEY[:12], KEY[-12:], STORED):
            assert text.find(part) < 0
    assert (home.project / ".env").read_text() == f"A=2\nKEY={KEY}\n"


async def test_the_marker_is_never_written(home, use):
    path = home.write(".env", f"KEY={KEY}\n")
    shown = (await use("read", path=".env")).text
    for name, arguments in (
        ("write", {"path": ".env", "content": shown}),
        ("write", {"path": "copy", "content": shown}),
        ("edit", {"path": ".env", "oldText": "KEY=", "newText": shown}),
        ("bash", {"command": f"echo '{shown}' > .env"}),
    ):
        assert "must not be written" in (await use(name, **arguments)).text
    assert path.read_text() == f"KEY={KEY}\n"
    home.write("docs.md", f"It shows {MARKER}.")
    assert not (await use("write", path="docs.md", content=f"You see {MARKER}.")).is_error


async def test_the_users_own_commands_are_masked(agent):
    deltas = []
    agent.hooks.listen(lambda event: isinstance(event, BashExecutionUpdate) and deltas.append(event.delta))
    command = 'K=$ANTHROPIC_API_KEY; printf "=${K:0:9}"; sleep .1; echo "${K:9}"'
    message = await agent.commands.call("bash", command=command)
    assert message.output == "".join(deltas) == f"={MARKER}\n"


def test_a_placeholder_key_is_no_secret(home):
    home.env["OPENAI_API_KEY"] = "ollama"
    assert home.tool(call("bash", command="echo ollama scripted")) == ["ollama scripted\n"]
