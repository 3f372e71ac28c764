"""A client for programs that speak JSON lines on their standard input and output."""

import json
import subprocess


class LineClient:
    def __init__(self, home, *arguments, **options):
        self.process = home.start(*arguments, stdin=subprocess.PIPE, stderr=None, **options)
        self.records = []
        self._sent = 0

    def write(self, record):
        self.process.stdin.write(
            (record if isinstance(record, bytes) else json.dumps(record).encode()) + b"\n"
        )
        self.process.stdin.flush()

    def until(self, **fields):
        """The next record that has these fields."""
        for line in self.process.stdout:
            self.records.append(record := json.loads(line))
            if fields.items() <= record.items():
                return record
        raise AssertionError(f"the program ended before {fields}")

    def next_id(self):
        self._sent += 1
        return str(self._sent)


class Rpc(LineClient):
    def __init__(self, home, *arguments, **options):
        super().__init__(home, "--mode", "rpc", *arguments, **options)

    def send(self, type, **fields):
        self.write({"type": type, "id": (id := self.next_id()), **fields})
        return id

    def response(self, type, **fields):
        return self.until(type="response", id=self.send(type, **fields))

    def __call__(self, type, **fields):
        response = self.response(type, **fields)
        assert response["success"], response
        return response.get("data")

    def prompt(self, message):
        if self("prompt", message=message)["disposition"] == "started":
            self.until(type="agent_settled")
