"""Thousands of turns through `pith --mode rpc`, with faults. Other seeds: PYTEST_SOAK_SEEDS="2 3 4"."""

import base64
import json
import os
import random
import resource
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest
from soak.weather import OVERFLOW, Providers, passing_fault, prose, work
from support.apis import APIS, MODEL_IDS, png
from support.home import wait_for
from support.outside import program
from support.rpc import Rpc

from pith.testing import Failure, Reply, call

TURNS = 2000
KILLS_UNTIL = 700  # One process lives through the rest, so that a leak has time to show,
WARM_AT = 1000  # and by now it has imported all that it will.
PICTURE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png("red")).decode()}
ODDS = {
    "chat": 40,
    "retried": 14,
    "refused": 2,
    "overflow": 2,
    "length": 2,
    "steered": 3,
    "abort": 6,
    "kill": 5,
    "full_disk": 3,
    "switch": 10,
    "compact": 2,
    "move": 4,
    "undo": 4,
}


class Soak:
    """Each name in ODDS is a method: one thing that a user does, or that befalls them."""

    def __init__(self, home, providers, seed):
        self.home, self.providers, self.rng = home, providers, random.Random(seed)
        self.path = home.path / "soak.jsonl"
        self.counts = Counter()
        self.announced = []  # every message that pith has told of
        self.stored = b""
        self.ids = []
        self.start("--model", f"{APIS[0]}/{MODEL_IDS[APIS[0]]}")

    def start(self, *arguments):
        self.rpc = Rpc(self.home, "--session", self.path, *arguments)
        self.pid = self.rpc.process.pid

    def run_until(self, turns):
        while self.counts["turn_end"] < turns:
            (name,) = self.rng.choices(list(ODDS), ODDS.values())
            if name != "kill" or self.counts["turn_end"] < KILLS_UNTIL:
                getattr(self, name)()
                self.counts[name] += 1
                self.take_records()
                self.counts.update(self.providers.check_requests())

    def take_records(self):
        for record in self.rpc.records:
            self.counts[record["type"]] += 1
            assert record["type"] != "extension_error" and "a bug in pith" not in str(record), record
            if record["type"] == "message_end" and record["message"]["role"] != "custom":
                self.announced.append(record["message"])
        self.rpc.records.clear()

    def begin(self, *steps):
        self.counts["prompt"] += 1
        mark = f"Task {self.counts['prompt']}:"
        self.providers.expect(mark, steps)
        images = [PICTURE] * (self.rng.random() < 0.03)
        self.rpc("prompt", message=f"{mark} {prose(self.rng)}", images=images)

    def settle(self):
        """Wait for the run's end, and return its error."""
        return self.rpc.until(type="agent_settled").get("error")

    def steps(self):
        return [*(work(self.rng) for _ in range(self.rng.randrange(3))), prose(self.rng, 300)]

    def chat(self, *first):
        self.begin(*first, *self.steps())
        assert not (error := self.settle()), error

    def command(self, text):
        """Run a slash command, picking the first answer to any question."""
        id = self.rpc.send("prompt", message=text)
        while (record := self.rpc.until()).get("id") != id:
            if record.get("method") == "select":
                self.rpc.write(
                    {"type": "extension_ui_response", "id": record["id"], "value": record["options"][0]}
                )
        return record

    def retried(self):
        self.chat(*[work(self.rng)] * self.rng.randrange(2), *(passing_fault(self.rng) for _ in range(2)))

    def refused(self):
        self.begin(work(self.rng), *self.rng.choice([[Failure(401)], [Failure(429)] * 9]))
        assert self.settle()

    def overflow(self):
        self.begin(work(self.rng), OVERFLOW)
        error = self.settle()
        assert not error or OVERFLOW.body in error  # There may be nothing left to compact.

    def length(self):
        self.chat(Reply(prose(self.rng), [call("write", path="never.txt", content="")], finish="length"))

    def steered(self):
        self.begin(call("bash", command="until rm go; do sleep 0.01; done 2>/dev/null"))
        self.rpc.until(type="tool_execution_start")
        self.rpc(self.rng.choice(["steer", "follow_up"]), message="And this too")
        self.home.write("go", "")
        assert not self.settle()

    def get_stuck(self):
        """Start a run that never ends, and return at some point in it."""
        endless = call("bash", command=f"while kill -0 {self.pid}; do sleep 0.05; done | cat")
        step, sign = self.rng.choice(
            [
                (Reply(prose(self.rng), [call("ls")], prose(self.rng), hang=True), "message_update"),
                (Reply(calls=[endless, call("write", path="never.txt", content="")]), "tool_execution_start"),
                (Failure(429, "Wait", {"retry-after": "50"}), "auto_retry_start"),
            ]
        )
        self.begin(*[work(self.rng)] * self.rng.randrange(2), step)
        for _ in range(self.rng.choice([1, 3, 10, 1000, 1000])):
            if self.rpc.until()["type"] == sign:
                break

    def abort(self):
        self.get_stuck()
        self.rpc("abort")
        assert not self.rpc("get_state")["isStreaming"]
        wait_for(lambda: not self.other_processes())

    def kill(self):
        self.get_stuck()
        with self.rpc.process as process:
            process.kill()
        self.take_records()
        self.start()
        self.check_entries()

    def full_disk(self):
        """Writes fail at once, or part of the way through an entry."""
        self.chat()
        room = self.rng.choice([0, self.path.stat().st_size + self.rng.randrange(3000)])
        soft, hard = resource.prlimit(self.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.pid, resource.RLIMIT_FSIZE, (room, hard))
        self.chat(work(self.rng))
        self.rng.choice([self.switch, self.compact, self.abort, self.chat])()
        resource.prlimit(self.pid, resource.RLIMIT_FSIZE, (soft, hard))
        self.chat()
        self.check_entries()

    def switch(self):
        api = self.rng.choice(APIS)
        self.rpc("set_model", provider=api, modelId=MODEL_IDS[api])
        self.rpc("set_thinking_level", level=self.rng.choice(["off", "low", "high"]))

    def compact(self):
        response = self.rpc.response("compact")
        assert response["success"] or "Nothing to compact" in response["error"], response

    def move(self):
        """Go to any kind of entry: a failed reply, a call without its result, a compaction."""
        self.chat()
        self.check_entries()
        target = self.rng.choice(self.ids[-self.rng.choice([10, 10, 50, 500]) :])
        response = self.command(f"/tree {target} {self.rng.choice(['', '--summarize'])}")
        assert response["success"], response

    def undo(self):
        before = self.files()
        self.chat(work(self.rng))
        after = self.files()
        assert self.command("/undo")["success"] and self.files() == before
        if self.rng.random() < 0.5:
            assert self.command("/redo")["success"] and self.files() == after

    def files(self):
        return {path: path.read_bytes() for path in self.home.project.rglob("*") if path.is_file()}

    def check_entries(self):
        """The file has only grown, and by just the entries that pith believes it has."""
        held = self.rpc("get_entries", since=self.ids[-1] if self.ids else None)["entries"]
        stored = self.path.read_bytes()
        assert stored.startswith(self.stored)
        added = [json.loads(line) for line in stored[len(self.stored) :].splitlines()]
        assert held == [entry for entry in added if entry["type"] != "session"]
        self.take_records()
        messages = (entry["message"] for entry in held if entry["type"] == "message")
        assert all(message in messages for message in self.announced)
        self.stored, self.announced = stored, []
        self.ids += [entry["id"] for entry in held]

    def other_processes(self):
        """pith's children, dead or alive, and whatever else is at work in the project."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
                if parent == self.pid or (process / "cwd").readlink() == self.home.project:
                    found.append(int(process.name))
        return set(found) - {self.pid}

    def footprint(self):
        for api in APIS:  # so that each has its one connection open
            self.rpc("set_model", provider=api, modelId=MODEL_IDS[api])
            self.chat()
        wait_for(lambda: not self.other_processes())
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines()
        )
        return (
            int(status["RssAnon"].split()[0]) << 10,
            len(os.listdir(f"/proc/{self.pid}/fd")),
            int(status["Threads"]),
        )


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", os.environ.get("PYTEST_SOAK_SEEDS", "1").split())
def test_a_long_session_with_faults_loses_and_leaks_nothing(home, capfd, seed):
    program("prlimit")  # which stands for Linux
    home.settings(retry={"baseDelayMs": 1, "maxRetries": 5})
    home.write("long.txt", "a line of a long file\n" * 300)
    home.write("picture.png", png("blue"))
    with closing(Providers(seed)) as providers:
        served = {api: server.provider for api, server in providers.servers.items()}
        home.write(home.agent_dir / "models.json", {"providers": served})
        soak = Soak(home, providers, seed)
        soak.run_until(WARM_AT)
        memory, descriptors, threads = soak.footprint()
        soak.run_until(TURNS)
        last_memory, last_descriptors, last_threads = soak.footprint()
        soak.check_entries()
        soak.rpc.process.stdin.close()
        assert soak.rpc.process.wait() == 0

    errors = capfd.readouterr().err
    print(f"memory {memory:,} to {last_memory:,}; {last_descriptors} descriptors\n{soak.counts}")
    assert "Traceback" not in errors, errors
    assert last_memory - memory < 3 << 20  # The session's index takes a few hundred bytes an entry.
    assert last_descriptors <= descriptors and last_threads <= threads + 2
    assert not soak.other_processes()
    assert not (home.project / "never.txt").exists()
    assert all(soak.counts[name] for name in [*ODDS, *APIS]) and soak.counts["compaction_end"] > 20
