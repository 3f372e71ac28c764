"""Configuring MCP servers in a scratch home, and running scripts against them."""

import json
import socket
import sys
from pathlib import Path

from pith.testing import call
from support.home import json_lines
from support.outside import ROOT

SERVERS = ROOT / "tests" / "mcp_client" / "servers"


def configure(home, **servers):
    return home.write(home.agent_dir / "mcp.json", {"mcpServers": servers})


def script(home, *codes, arguments=("--tools", "+codemode"), **options):
    """Run scripts one after another. Returns what the model gets from each, without the heading."""
    results = home.tool(*(call("codemode", code=code) for code in codes), arguments=arguments, **options)
    return [result.partition("Output:\n")[2].strip() or result for result in results]


def value(home, code, **options):
    (output,) = script(home, code, **options)
    assert "Script error" not in output, output
    return json.loads(output)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Odd:
    """The misbehaving server, and what it has seen."""

    def __init__(self, home, name="odd"):
        self._journal = home.path / f"{name}.journal"

    def entry(self, env=(), **fields):
        env = {"ODD_JOURNAL": str(self._journal), **dict(env)}
        return {"command": sys.executable, "args": ["-S", str(SERVERS / "odd.py")], "env": env, **fields}

    def offer(self, *tools):
        listed = [{"name": tool, "inputSchema": {}} if isinstance(tool, str) else tool for tool in tools]
        Path(f"{self._journal}.tools").write_text(json.dumps(listed))

    def notes(self):
        return json_lines(self._journal.read_text()) if self._journal.exists() else []

    def starts(self):
        return sum("pids" in note for note in self.notes())

    def calls(self):
        return [note["name"] for note in self.notes() if note.get("method") == "tools/call"]

    def survivors(self):
        return [pid for note in self.notes() for pid in note.get("pids", ()) if is_running(pid)]
