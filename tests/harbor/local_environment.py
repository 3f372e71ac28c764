"""A Harbor environment that needs no container engine. Harbor's own Python imports this."""

import asyncio
import shutil
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

_OWN = ("app", "dev", "installed-agent", "logs", "proc", "runtime", "tests", "tmp")


class Local(BaseEnvironment):
    """A scratch folder as the root, with the machine's other top folders read-only in it.

    `shared` lists folders that stay writable at their own paths, and `path` is the commands' PATH.
    """

    def __init__(self, *arguments, shared, path, **options):
        super().__init__(*arguments, **options)
        self._shared, self._path = shared.split(":"), path
        self._root = self.trial_paths.trial_dir.resolve() / "root"

    @staticmethod
    def type():
        return "local"

    def _validate_definition(self):
        """There is no image to define."""

    async def start(self, force_build):
        for folder in ("app", "tmp/home", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self._root / folder).mkdir(parents=True)

    async def stop(self, delete):
        shutil.rmtree(self._root)

    def _outside(self, path):
        return self._root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._outside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        borrowed = [top for top in Path("/").iterdir() if top.is_dir() and top.name not in _OWN]
        process = await asyncio.create_subprocess_exec(
            *("bwrap", "--die-with-parent", "--bind", self._root, "/", "--dev", "/dev"),
            *(word for top in [*borrowed, "/proc"] for word in ("--ro-bind", top, top)),
            *(word for folder in self._shared for word in ("--bind", folder, folder)),
            *("--chdir", cwd or "/app", "bash", "-c", command),
            env={"PATH": self._path, "HOME": "/tmp/home", **(self._merge_env(env) or {})},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)
