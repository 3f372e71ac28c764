import json
import subprocess

import pytest


class Client:
    """`pith --mode rpc`, with its dialogs answered from a list."""

    def __init__(self, home, arguments):
        self.process = home.start("--mode", "rpc", *arguments, stdin=subprocess.PIPE)
        self.dialogs = []

    def send(self, **record):
        self.process.stdin.write(json.dumps(record).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, *answers, until="response", **record):
        """An answer is the start of an option, text to type, or None to cancel. Returns all records."""
        answers, records = list(answers), []
        self.send(**record)
        for line in self.process.stdout:
            records.append(got := json.loads(line))
            if got["type"] == "extension_ui_request" and got["method"] in ("select", "input"):
                self.dialogs.append(got)
                assert answers, f"unexpected question: {got}"
                answer = answers.pop(0)
                value = next((o for o in got.get("options", ()) if answer and o.startswith(answer)), answer)
                self.send(type="extension_ui_response", id=got["id"], value=value, cancelled=not answer)
            if got["type"] == until:
                assert not answers, f"never asked for {answers}"
                return records
        raise AssertionError(self.process.stderr.read().decode())

    def prompt(self, text, *answers):
        return self.request(*answers, type="prompt", message=text, until="agent_settled")

    def command(self, text, *answers):
        return json.dumps(self.request(*answers, type="prompt", message=text), ensure_ascii=False)


@pytest.fixture
def rpc(home):
    return lambda *arguments: Client(home, arguments)


@pytest.fixture
def git(home):
    def run(*arguments, cwd=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.run(
            command, cwd=cwd or home.project, env=home.env, check=True, capture_output=True
        ).stdout

    return run
