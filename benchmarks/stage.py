"""A scratch home, project and scripted model in which one program is run and measured."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from pith.testing import Call, Request, ScriptedModel

ROOT = Path(__file__).resolve().parents[1]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("PITH_TEST_TOOLS") or _CACHE / "pith-test-tools")

START = "start to first request, ms"
MEMORY = "peak memory, MB"
GAP = "reply to next request, ms"
CPU = "CPU, s"
WHOLE = "start to exit, ms"
WINDOW = 100_000_000  # tokens: so many that no workload is compacted by surprise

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
    alone: bool  # pith is held against itself, and each goal is the most that its figure may be


WORKLOADS: dict[str, Workload] = {}


def workload(title: str, goals: dict[str, float], *, name: str = "", alone: bool = False) -> Any:
    def register(run: Callable[[Stage], dict[str, float]]) -> Any:
        WORKLOADS[name or run.__name__] = Workload(title, goals, run, alone)
        return run

    return register


class Process:
    """Times are `time.monotonic()` readings. `ended`, `cpu` and `peak_mb` are there after `wait`."""

    def __init__(self, stage: "Stage", *arguments: str, command: str = "", **streams: Any) -> None:
        self._report = stage.root / "report"
        launcher = [sys.executable, "-IS", "-c", _LAUNCHER, self._report, command or stage.program.command]
        self.popen = subprocess.Popen(
            [*launcher, *arguments], cwd=stage.project, env=stage.env, start_new_session=True, **streams
        )

    def _reported(self, index: int) -> float:
        return float(self._report.read_text().split()[index])

    @property
    def pid(self) -> int:
        return int(self._reported(0))

    @property
    def started(self) -> float:
        return self._reported(1)

    @property
    def lasted_ms(self) -> float:
        return (self.ended - self.started) * 1000

    def wait(self) -> Self:
        if self.popen.wait(900):
            raise RuntimeError(f"{self.popen.args} failed")
        self.ended, self.cpu, self.peak_mb = self._reported(2), self._reported(3), self._reported(4) / 1024
        return self


class Stage:
    def __init__(self, program: Program, scale: float) -> None:
        self.program = program
        self.scale = scale
        self.shared = program.temp.parent  # for what is slow to make, and that no run changes
        self._folder = tempfile.TemporaryDirectory()
        self.root = Path(self._folder.name).resolve()
        self.project = self.root / "project"
        self.agent_dir = self.root / "home/.pi/agent"
        for folder in (self.project, self.agent_dir, program.temp):
            folder.mkdir(parents=True, exist_ok=True)
        self._servers = ExitStack()
        self.serve(ScriptedModel(contextWindow=WINDOW))
        self.env = {
            "HOME": str(self.root / "home"),
            "PATH": f"{TOOLS / 'bin'}:{os.environ['PATH']}",
            "TMPDIR": str(program.temp),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "PI_OFFLINE": "1",
        }

    def serve(self, model: Any) -> None:
        """Make this scripted server's model the only one."""
        self.model = self._servers.enter_context(model)
        self.configure("models.json", providers={"scripted": model.provider})

    def configure(self, name: str, /, **content: object) -> None:
        self.write(self.agent_dir / name, json.dumps(content))

    def size(self, usual: int) -> int:
        return max(round(usual * self.scale), 1)

    def write(self, path: str | Path, text: str) -> Path:
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def check(self, done: object, work: str) -> None:
        if not done:
            raise RuntimeError(f"{self.program.name} did not {work}")

    def run(self, *arguments: str, command: str = "") -> Process:
        """Run to the end, which must use up the script."""
        self.model.requests.clear()
        with (self.root / "printed").open("w") as output:
            process = Process(
                self, *arguments, command=command, stdin=subprocess.DEVNULL, stdout=output
            ).wait()
        self.check(not self.model.steps, "use up the script")
        return process

    def printed(self) -> str:
        return (self.root / "printed").read_text()

    def turns(self, calls: Iterable[Call], *arguments: str, expect: Iterable[str]) -> Process:
        """One prompt with a turn for each call. Each expected text must be in the last request, in order."""

        def answer(call: Call | str, request: Request) -> Call | str:
            for earlier in self.model.requests[-2:-1]:
                earlier.raw = b""  # together they would take gigabytes
            return call

        self.model.script(*(partial(answer, call) for call in (*calls, "Done")))
        process = self.run(*arguments, "-p", "go")
        sent, position = self.model.requests[-1].raw, 0
        for text in expect:
            position = sent.find(text.encode(), position) + 1
            self.check(position, f"send {text!r} to the model")
        return process

    def first_request_ms(self, process: Process) -> float:
        return (self.model.requests[0].received - process.started) * 1000

    def gaps_ms(self) -> list[float]:
        """From each reply being sent to the next request being received."""
        pairs = pairwise(self.model.requests)
        return [(after.received - (before.answered or before.received)) * 1000 for before, after in pairs]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._servers.close()
        self._folder.cleanup()
        for log in self.program.temp.glob("*.log"):
            log.unlink()
