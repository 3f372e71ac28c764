import sys
from pathlib import Path

import pytest
from support.outside import npm_package, program

ON = ["--tools", "+lsp"]
NAMES = ["basedpyright", "pyright", "ty", "typescript", "typescript-language-server", "gopls", "clangd"]
PROGRAMS = {"pyright": "pyright-langserver", "typescript": "tsc"}


class Project:
    """The real `pith` with the tool on, and one server to choose from."""

    def __init__(self, home):
        self.home = home

    def use(self, name, files, **sections):
        if name == "typescript-language-server":
            self.home.env["PATH"] += f":{npm_package('lsp-ts5', '.bin')}"
        else:
            program(PROGRAMS.get(name, name))
        self.home.env |= {"GOPROXY": "off", "GOTOOLCHAIN": "local"}
        servers = {other: {"enabled": other == name} for other in NAMES}
        self.home.settings(pith={"lsp": {"servers": servers, "wait": 100, "timeout": 100}, **sections})
        for path, content in files.items():
            self.home.write(path, content)

    def use_fake(self, **settings):
        """A server for .toy files that misbehaves as their text says, and logs its starts."""
        self.starts = self.home.path / "starts"
        command = [sys.executable, str(Path(__file__).with_name("toy_server.py")), str(self.starts)]
        self.home.settings(
            pith={"lsp": {"servers": {"toy": {"command": command, "extensions": ["toy"]}}, **settings}}
        )

    def pids(self):
        return [int(pid) for pid in self.starts.read_text().split()]

    def run(self, *calls, arguments=()):
        return self.home.tool(*calls, arguments=[*ON, *arguments])


@pytest.fixture
def project(home):
    return Project(home)
