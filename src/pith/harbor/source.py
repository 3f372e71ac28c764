"""What to install pith from, as no registry has it."""

import json
import tarfile
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote


def packed(source: str | None, scratch: Path) -> Path | str:
    """A file to upload, or a URL for the installer. By default, whatever this pith was installed from."""
    if not source:
        origin = json.loads(distribution("pith-agent").read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id")
        source = f"git+{origin['url']}@{commit}" if commit else origin.get("url", "")
    if "://" in source and not source.startswith("file://"):
        return source
    path = Path(unquote(source.removeprefix("file://"))).expanduser()
    if path.is_file():
        return path
    if not (source and (path / "src/pith").is_dir()):
        raise ValueError(f"pith is not at {source!r}: pass --ak source=WHEEL, CHECKOUT or git+URL")
    # Only what a wheel is made of: the rest of a checkout may hold keys, or the results of earlier jobs.
    wheel = tomllib.loads((path / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    with tarfile.open(scratch / "pith.tar.gz", "w:gz") as archive:
        for name in ("pyproject.toml", "README.md", "LICENSE", *wheel["packages"], *wheel["force-include"]):
            archive.add(path / name, f"pith/{name}", filter=lambda f: None if "__pycache__" in f.name else f)
    return scratch / "pith.tar.gz"
