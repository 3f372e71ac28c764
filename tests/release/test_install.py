import re
import sys
import zipfile
from pathlib import Path

import pytest
from support.install import installed_tool, repository, uv
from support.outside import ROOT

from pith.api import VERSION
from pith.testing import call


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("release") / "checkout")


@pytest.fixture(scope="module")
def wheel(checkout):
    """uv builds the sdist, and then the wheel from that."""
    uv("build", checkout, "--out-dir", "dist", cwd=checkout.parent)
    assert (checkout.parent / "dist" / f"pith_agent-{VERSION}.tar.gz").exists()
    return checkout.parent / "dist" / f"pith_agent-{VERSION}-py3-none-any.whl"


def test_the_wheel_holds_every_file_of_the_package_and_the_manual(checkout, wheel):
    expected = {
        str(Path("pith", folder.removeprefix("src/pith"), path.relative_to(checkout / folder)))
        for folder in ("src/pith", "docs", "examples")
        for path in (checkout / folder).rglob("*")
        if path.is_file()
    }
    assert "pith/py.typed" in expected and expected <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", ["this", "3.13"])
def test_an_installed_pith_fixes_a_file_and_finds_its_docs(home, tmp_path, checkout, wheel, python, source):
    interpreter = sys.executable if python == "this" else installed_tool("python-3.13/bin/python")
    venv = tmp_path / "venv"
    uv("venv", "--python", interpreter, venv, cwd=tmp_path)
    uv(
        "pip",
        "install",
        "--python",
        venv,
        wheel if source == "wheel" else f"git+file://{checkout}",
        cwd=tmp_path,
    )

    def read_the_docs(request):
        index = re.search(r"start at (\S+index\.md)", request.texts("system")[0])[1]
        assert Path(index).is_relative_to(venv)
        return call("read", path=index)

    home.write("sum.sh", "echo $((2 - 3))\n")
    fix = call("edit", path="sum.sh", edits=[{"oldText": "-", "newText": "+"}])
    home.model.script(read_the_docs, fix, call("bash", command="sh sum.sh"), "Fixed")
    assert home.run("-p", "Fix sum.sh", command=venv / "bin" / "pith").stdout == "Fixed\n"
    index, _, result = home.model.requests[-1].texts("tool")
    assert (ROOT / "docs/index.md").read_text().strip() in index and result.strip() == "5"
