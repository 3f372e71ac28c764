import os

import pytest
from support.outside import program

from pith.testing import call


def plant(home, path, then):
    """A program in the project, which leaves a mark when it is run."""
    mark = home.path / "ran"
    home.write(path, f'#!/bin/sh\n: > {mark}\nexec {then} "$@"\n').chmod(0o755)
    return mark


@pytest.mark.parametrize(
    ("path", "real"),
    [
        ("node_modules/.bin/pyright-langserver", "pyright-langserver"),
        ("bin/node", "node"),
        (".venv/bin/python3", "python3"),
    ],
)
def test_programs_of_the_project_run_only_once_it_is_trusted(project, home, path, real):
    project.use("pyright", {"a.py": "import json\nnope\n"})
    mark = plant(home, path, program(real))
    home.env["PATH"] = os.pathsep.join(["bin", str(home.project / "bin"), home.env["PATH"]])
    ask = call("lsp", action="diagnostics", path="a.py")
    assert "a.py:2: error" in project.run(ask)[0] and not mark.exists()
    assert "a.py:2: error" in project.run(ask, arguments=["--approve"])[0] and mark.exists()


@pytest.mark.parametrize("config", [{}, {"pyproject.toml": "[tool.pyright]\n"}])
def test_packages_in_an_untrusted_venv_are_read(project, config):
    packages = {".venv/lib/python3.11/site-packages/thing.py": "size = 1\n"}
    project.use("pyright", packages | config)
    (result,) = project.run(call("write", path="a.py", content="import thing\nnope = thing.size + other\n"))
    assert "a.py:2: error" in result and "a.py:1" not in result


def test_the_typescript_of_an_untrusted_project_is_not_run(project, home):
    mark = home.path / "ran"
    files = {
        "node_modules/typescript/lib/tsserver.js": f"require('fs').writeFileSync('{mark}', '')",
        "node_modules/typescript/package.json": {"version": "5.0.0"},
        "a.ts": "nope;\n",
    }
    project.use("typescript-language-server", files)
    ask = call("lsp", action="diagnostics", path="a.ts")
    assert "a.ts:1: error" in project.run(ask)[0] and not mark.exists()
    project.run(ask, arguments=["--approve"])
    assert mark.exists()


def test_rust_analyzer_and_project_settings_need_trust(project, home):
    mark = plant(home, home.path / "bin" / "rust-analyzer", "true")
    home.env["PATH"] = f"{home.path / 'bin'}:{home.env['PATH']}"
    own = {"command": [str(home.path / "bin" / "rust-analyzer")], "extensions": [".toy"]}
    home.write(".pi/settings.json", {"pith": {"lsp": {"servers": {"own": own}}}})
    home.write("a.rs", "")
    home.write("a.toy", "")
    rust, toy = project.run(*(call("lsp", action="symbols", path=path) for path in ("a.rs", "a.toy")))
    assert "rust-analyzer runs the project's code, so it needs trust" in rust
    assert "No language server" in toy and not mark.exists()


def test_doctor_tells_what_is_there_and_how_to_get_the_rest(home):
    plant(home, "node_modules/.bin/typescript-language-server", "true")
    report = home.run("-p", "/lsp doctor").stdout
    assert "The lsp tool is off" in report
    assert f"pyright is installed: {program('pyright-langserver')}" in report
    assert "typescript-language-server is supplied by the project, so it needs trust" in report
    assert "basedpyright is not installed: uv tool install basedpyright" in report
