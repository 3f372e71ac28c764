"""A scratch home and project in which the real `pith`, or the real Pi, runs against a scripted model."""

import json
import subprocess
import sys
import time
from pathlib import Path

from support.outside import PATH, program

PITH = str(Path(sys.executable).with_name("pith"))


def wait_for(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Home:
    def __init__(self, root, model):
        self.path = root / "home"
        self.project = root / "project"
        self.agent_dir = self.path / ".pi" / "agent"
        self.model = model
        for folder in (self.agent_dir, self.project, root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(self.path),
            "PATH": PATH,
            "TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "PI_OFFLINE": "1",
            # A request meant for a real provider ends at the scripted model, which refuses it.
            "https_proxy": model.url.removesuffix("/v1"),
            "no_proxy": "127.0.0.1,localhost",
        }
        self.configure_model()
        self._started = []

    def configure_model(self, **fields):
        """Change the scripted model's entry in models.json, for example `contextWindow=8000`."""
        self.model.model.update(fields)
        self.write(self.agent_dir / "models.json", {"providers": {"scripted": self.model.provider}})

    def settings(self, **values):
        self.write(self.agent_dir / "settings.json", values)

    def write(self, path, content):
        """Text, bytes or JSON, at a path that is absolute or relative to the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content, indent=2)).encode()
        path.write_bytes(content)
        return path

    def run(self, *arguments, stdin="", check=True, cwd=None, env=None, command=PITH):
        """Run to the end. With `check` it must succeed, and in no case may it crash."""
        done = subprocess.run(
            [command, *map(str, arguments)],
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            capture_output=True,
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            timeout=150,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback (most recent" not in done.stderr, done.stderr
        assert "a bug in pith" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def pi(self, *arguments, **options):
        return self.run(*arguments, command=program("pi"), **options)

    def events(self, *arguments, **options):
        return json_lines(self.run("--mode", "json", *arguments, **options).stdout)

    def tool(self, *calls, arguments=(), **options):
        """Have the model make these calls in one reply. Returns the texts that it gets back."""
        self.model.script(list(calls), "done")
        self.run(*arguments, "-p", "go", **options)
        return self.model.requests[-1].texts("tool")[-len(calls) :]

    def start(self, *arguments, command=PITH, **options):
        """A running process, with pipes for its output. It is killed when the test ends."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {**streams, "cwd": self.project, "env": self.env, **options}
        self._started.append(subprocess.Popen([command, *map(str, arguments)], **options))
        return self._started[-1]

    def session_files(self):
        return sorted(
            (self.agent_dir / "sessions").glob("*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns
        )

    def entries(self):
        """The lines of the session that was written last."""
        return json_lines(self.session_files()[-1].read_text())

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
