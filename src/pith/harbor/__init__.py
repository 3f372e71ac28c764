"""Harbor's `--agent pith.harbor:Pith`: installing pith in a task's environment, and running it there."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import InstalledAgentOptions
from pydantic import FilePath

from pith.config import read_json
from pith.harbor.source import packed
from pith.harbor.trajectory import report

_HOME = "/installed-agent/pith"
_BIN = f"{_HOME}/programs"  # not `bin`, which pith would put on the task's PATH
_GET_UV = f"curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL={_BIN} sh"


class Options(InstalledAgentOptions):  # type: ignore[misc]
    source: str | None = None  # a wheel, a checkout or a git URL; default: where this pith came from
    models_json: FilePath | None = None
    flags: str = ""


class Pith(BaseInstalledAgent):  # type: ignore[misc]
    capabilities = AgentCapabilities(atif=True, base_url=True, mcp_servers=True, skills=True)
    MODEL_CONNECTION = ModelConnectionSpec(base_url_destination_names={"default": None})
    options_model = Options

    @staticmethod
    def name() -> str:
        return "pith"

    def get_version_command(self) -> str:
        return f"{_BIN}/pith --version"

    async def install(self, environment: Any) -> None:
        await self.exec_as_root(environment, f"mkdir -p -m 777 {_HOME}")
        with tempfile.TemporaryDirectory() as scratch:
            source = packed(self.options.source, Path(scratch))
            if isinstance(source, Path):
                await self._upload_agent_owned_file(environment, source, f"{_HOME}/{source.name}")
                source = f"{_HOME}/{source.name}"
            else:
                await self.ensure_system_dependencies(environment, ("git",))
        if (await environment.exec("command -v uv")).return_code:
            await self.ensure_system_dependencies(environment, ("curl",))
            await self.exec_as_agent(environment, _GET_UV)
        places = f'PATH="$PATH:{_BIN}" UV_TOOL_DIR={_HOME}/tools UV_TOOL_BIN_DIR={_BIN}'
        install = shlex.join(["uv", "tool", "install", "--python", ">=3.11", source])
        await self.exec_as_agent(environment, f"{places} {install}")

    async def run(self, instruction: str, environment: Any, context: Any) -> None:
        if "/" not in (self.model_name or ""):
            raise ValueError("pith needs --model PROVIDER/ID")
        connection, (provider, _, model) = self.model_connection, self.model_name.partition("/")
        provider = connection.provider or provider
        given = self.options.models_json and read_json(str(self.options.models_json), dict[str, Any])
        providers = (given or {}).get("providers", {})
        if url := connection.execution_base_url:
            providers.setdefault(provider, {})["baseUrl"] = url
        await self._put(environment, "models.json", json.dumps({"providers": providers}))
        if self.mcp_servers:
            fields = {"command", "args", "url", "headers"}
            servers = {s.name: s.model_dump(include=fields, exclude_none=True) for s in self.mcp_servers}
            await self._put(environment, "mcp.json", json.dumps({"mcpServers": servers}))
        task = self.render_instruction(instruction)
        await self._put(environment, "task", " " * task.startswith("/") + task)  # It is no slash command.
        logs = self.environment_logs_dir
        command = [f"{_BIN}/pith", "-p", "--agent-dir", _HOME, "--session-dir", f"{logs}/sessions"]
        command += ["--provider", provider, "--model", model, *shlex.split(self.options.flags)]
        command += ["--skill", self.skills_dir] if self.skills_dir else []
        line = f"{shlex.join(command)} <{_HOME}/task 2>&1 | tee {shlex.quote(f'{logs}/pith.txt')}"
        await self.exec_as_agent(environment, line, env=dict(connection.env))

    def populate_context_post_run(self, context: Any) -> None:
        report(self.logs_dir, self.version() or "unknown", context)

    async def _put(self, place: Any, name: str, text: str) -> None:
        await self._upload_config_text(place, content=text, remote_path=f"{_HOME}/{name}", filename=name)
