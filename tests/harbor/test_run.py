"""Whole jobs of the real `harbor run`, with the scripted model."""

import json
import os
import shlex
from pathlib import Path

import pytest
from support.install import INSTALLER_ENV, UV, installed_tool, repository, uv
from support.outside import program

from pith.api import VERSION
from pith.testing import Failure, Reply, call

INSTRUCTION = '/greet: put "it\'s $HOME" in /app/greeting.txt'
SOLVE = call("write", path="greeting.txt", content="it's $HOME\n")
CHECK = '#!/bin/bash\ngrep -cFx "it\'s \\$HOME" /app/greeting.txt >/logs/verifier/reward.txt\n'


@pytest.fixture
def harbor(home, tmp_path):
    """Installs pith beside Harbor from a source, runs a job, and gives its trial's folder and result."""
    command, checkout = installed_tool("harbor-venv/bin/harbor"), repository(tmp_path / "checkout")
    home.write("task/instruction.md", INSTRUCTION)
    home.write("task/task.toml", 'version = "1.0"\n')
    home.write("task/environment/Dockerfile", "FROM scratch\n")
    home.write("task/tests/test.sh", CHECK)
    # Only the installer gets to reach an index.
    variables = shlex.join(f"{name}={value}" for name, value in INSTALLER_ENV.items())
    home.write(tmp_path / "bin/uv", f'#!/bin/sh\nexec env -u https_proxy {variables} {UV} "$@"\n').chmod(
        0o755
    )
    folders = [tmp_path / "bin", installed_tool("python-3.13/bin"), Path(program("bwrap")).parent, os.defpath]

    def run(source, *arguments, env=()):
        source = source.format(checkout=checkout)
        beside = ("--python", command.parents[1], "--target", "beside", "--no-deps")
        uv("pip", "install", *beside, source, "msgspec", "pycurl", cwd=tmp_path)
        done = home.run(
            *("run", "--path", "task", "--agent", "pith.harbor:Pith", "--env", "local_environment:Local"),
            *("--ek", f"shared={tmp_path}:{INSTALLER_ENV['UV_CACHE_DIR']}"),
            *("--ek", "path=" + ":".join(map(str, folders))),
            *(f"--ae={name}={home.env[name]}" for name in ("PI_OFFLINE", "https_proxy", "no_proxy")),
            *arguments,
            command=command,
            env={
                "PYTHONPATH": f"{tmp_path / 'beside'}:{Path(__file__).parent}",
                "HARBOR_TELEMETRY": "off",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                **dict(env),
            },
        )
        results = list(home.project.glob("jobs/*/task*/result.json"))
        assert results, done.stdout
        return results[0].parent, json.loads(results[0].read_text())

    return run


def test_a_task_is_solved_and_its_tokens_cost_and_trajectory_are_reported(harbor, home):
    home.configure_model(
        reasoning=True, cost={"input": 1000, "output": 2000, "cacheRead": 0, "cacheWrite": 0}
    )
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}
    use_server = call("codemode", code="await tools.mcp__odd__anything({})")
    home.model.script(
        Reply("", [call("subagent", task="Look around")], "Delegate", usage=usage),
        Reply("It is empty", usage=usage),
        Reply("", [SOLVE, use_server], usage=usage),
        Reply("Done", usage=usage),
    )
    options = [f"models_json={home.agent_dir}/models.json", "flags=--tools +subagent --thinking high"]
    server = 'name = "odd"\ntransport = "stdio"\ncommand = "touch"\nargs = ["/logs/agent/mcp-started"]'
    home.write("task/task.toml", f'version = "1.0"\n[[environment.mcp_servers]]\n{server}\n')
    home.write("skills/wave/SKILL.md", "---\nname: wave\ndescription: How to wave\n---\nWave.")
    arguments = ["--model", "scripted/model", "--skill", "skills", *(f"--ak={each}" for each in options)]
    trial, result = harbor("{checkout}", *arguments)
    assert result["exception_info"] is None
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    assert result["agent_info"]["version"] == VERSION
    totals = [result["agent_result"][f"n_{kind}_tokens"] for kind in ("input", "cache", "output")]
    assert totals == [400, 160, 40] and result["agent_result"]["cost_usd"] == pytest.approx(0.32)
    assert home.model.requests[0].body["reasoning_effort"] == "high"
    assert "How to wave" in home.model.requests[0].texts("system")[0]
    assert (trial / "agent/mcp-started").exists()

    system, user, *replies = json.loads((trial / "agent/trajectory.json").read_text())["steps"]
    assert "You are pith" in system["message"] and user["message"].strip() == INSTRUCTION
    assert replies[0]["reasoning_content"] == "Delegate" and replies[2]["message"] == "Done"
    assert replies[0]["observation"]["results"][0]["content"] == "It is empty"
    assert replies[1]["tool_calls"][0]["arguments"] == SOLVE.arguments


def test_a_vendors_key_and_address_are_passed_and_a_failed_run_still_reports(harbor, home):
    home.model.script(call("bash", command="true"), Failure(400, "The model gave up"))
    arguments = ("--model", "groq/some/model", "--base-url", home.model.url)
    trial, result = harbor("git+file://{checkout}", *arguments, env={"GROQ_API_KEY": "scripted-secret"})
    assert "The model gave up" in result["exception_info"]["exception_message"]
    request = home.model.requests[0]
    assert (request.headers["authorization"], request.body["model"]) == (
        "Bearer scripted-secret",
        "some/model",
    )
    assert result["agent_result"]["n_input_tokens"] == len(request.raw) // 4
    assert not [
        path for path in trial.rglob("*") if path.is_file() and b"scripted-secret" in path.read_bytes()
    ]


def test_a_wrong_source_is_named(harbor):
    _, result = harbor("{checkout}", "--model", "scripted/model", "--ak", "source=nowhere.whl")
    assert "pith is not at 'nowhere.whl'" in result["exception_info"]["exception_message"]
