"""A scratch home, project and scripted model in which one program is run and measured."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pith.testing import ScriptedModel

ROOT = Path(__file__).resolve().parents[1]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("PITH_TEST_TOOLS") or _CACHE / "pith-test-tools")

# A process's peak memory counts that of the one that started it, so a tiny one does.
_LAUNCHER = """
import os, sys, time
report, *command = sys.argv[1:]
started = time.monotonic()
pid = os.posix_spawn(command[0], command, os.environ)
with open(report, "w", buffering=1) as file:
    print(pid, started, file=file)
    _, status, used = os.wait4(pid, 0)
    print(time.monotonic(), used.ru_utime + used.ru_stime, used.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Program:
    name: str
    command: str
    temp: Path  # lasts between runs, as the system's temporary folder does


@dataclass(frozen=True)
class Workload:
    title: str
    goals: dict[str, float]  # for each figure, how many times better than Pi's it should be
    run: Callable[["Stage"], dict[str, float]]


WORKLOADS: dict[str, Workload] = {}


def workload(title: str, goals: dict[str, float]) -> Callable[[Any], Any]:
    def register(run: Callable[[Stage], dict[str, float]]) -> Any:
        WORKLOADS[run.__name__] = Workload(title, goals, run)
        return run

    return register


class Process:
    """Times are `time.monotonic()` readings. `ended`, `cpu` and `peak_mb` are there after `wait`."""

    def __init__(self, stage: "Stage", arguments: list[str], **streams: Any) -> None:
        self._report = stage.root / "report"
        command = [
            sys.executable,
            "-IS",
            "-c",
            _LAUNCHER,
            str(self._report),
            stage.program.command,
            *arguments,
        ]
        self.popen = subprocess.Popen(
            command, cwd=stage.project, env=stage.env, start_new_session=True, **streams
        )

    def _reported(self, index: int) -> float:
        return float(self._report.read_text().split()[index])

    @property
    def pid(self) -> int:
        return int(self._reported(0))

    @property
    def started(self) -> float:
        return self._reported(1)

    def wait(self) -> Self:
        if self.popen.wait(900):
            raise RuntimeError(f"{self.popen.args} failed")
        self.ended, self.cpu, self.peak_mb = self._reported(2), self._reported(3), self._reported(4) / 1024
        return self


class Stage:
    def __init__(self, program: Program, scale: float) -> None:
        self.program = program
        self.scale = scale
        self._folder = tempfile.TemporaryDirectory()
        self.root = Path(self._folder.name).resolve()
        self.project = self.root / "project"
        self.agent_dir = self.root / "home/.pi/agent"
        for folder in (self.project, self.agent_dir, program.temp):
            folder.mkdir(parents=True, exist_ok=True)
        # A window so large that no workload is compacted by surprise.
        self.model = ScriptedModel(contextWindow=100_000_000)
        self.write(
            self.agent_dir / "models.json", json.dumps({"providers": {"scripted": self.model.provider}})
        )
        self.env = {
            "HOME": str(self.root / "home"),
            "PATH": f"{TOOLS / 'bin'}:{os.environ['PATH']}",
            "TMPDIR": str(program.temp),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "PI_OFFLINE": "1",
        }

    def size(self, usual: int) -> int:
        return max(round(usual * self.scale), 1)

    def write(self, path: str | Path, text: str) -> Path:
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *arguments: str) -> Process:
        """Run to the end, which must use up the script."""
        process = Process(self, list(arguments), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).wait()
        if self.model.steps:
            raise RuntimeError(f"{self.program.name} stopped {len(self.model.steps)} steps early")
        return process

    def first_request_ms(self, process: Process) -> float:
        return (self.model.requests[0].received - process.started) * 1000

    def gaps_ms(self) -> list[float]:
        """From each reply being sent to the next request being received."""
        requests = self.model.requests
        return [
            (requests[n].received - (requests[n - 1].answered or 0)) * 1000 for n in range(1, len(requests))
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.model.close()
        self._folder.cleanup()
        for log in self.program.temp.glob("*.log"):
            log.unlink()
