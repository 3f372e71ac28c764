"""The provider's side of the soak: five APIs that follow one script, and what goes wrong in it."""

import random
from collections import deque

from support.apis import APIS, ApiServer, Raw
from support.vendor_rules import check_request

from pith.testing import Call, Failure, Reply, call

WINDOWS = dict(zip(APIS, (6000, 8000, 7000, 9000, 6500), strict=True))
OVERFLOW = Failure(400, "prompt is too long")
WORDS = [
    "the",
    "tests",
    "pass",
    "café",
    "日本語",
    "👩‍💻",
    "\u2028",
    '"quoted"',
    "back\\slash",
    "\n",
    "`code`",
]


class Providers:
    def __init__(self, seed):
        self.servers = {
            api: ApiServer(api, otherwise=self._answer, contextWindow=WINDOWS[api]) for api in APIS
        }
        self._rng = random.Random(seed)
        self.expect("", [])

    def expect(self, prompt, steps):
        self._script = prompt.encode(), deque(steps)

    def _answer(self, request):
        prompt, steps = self._script
        if b"<transcript>" in request.raw:
            return passing_fault(self._rng) if self._rng.random() < 0.1 else "Notes so far."
        if prompt not in request.raw:
            return Failure(400, "The request lacks the user's prompt")
        return steps.popleft() if steps else "Done."

    def check_requests(self):
        """Returns how many each API has had since the last call."""
        counts = {}
        for api, server in self.servers.items():
            counts[api] = len(server.requests)
            for _ in range(counts[api]):
                request = server.requests.pop(0)
                if len(request.raw) == int(request.headers["content-length"]):  # else it was aborted
                    check_request(api, request.body)
                    assert len(request.raw) // 4 < WINDOWS[api] * 1.2, "the request is far over the window"
        return counts

    def close(self):
        for server in self.servers.values():
            server.__exit__()


def prose(rng, most=40):
    return "So " + " ".join(rng.choices(WORDS, k=rng.randrange(most)))


def tool_call(rng):
    path = f"notes/{rng.randrange(8)}.txt"
    return rng.choice(
        [
            call("read", path=path),
            call("read", path="long.txt", limit=rng.choice([5, 60, 300])),
            call("read", path="picture.png"),
            call("write", path=path, content=prose(rng)),
            call("edit", path=path, edits=[{"oldText": "So ", "newText": "So then "}]),
            call("bash", command=f"mkdir -p notes; echo {rng.random()} | tee -a {path}"),
            call("bash", command=f"rm {path}"),
            call("no such tool"),
            call("write", path=None),
        ]
    )


def work(rng):
    """A reply that calls tools."""
    calls = [tool_call(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    return Reply(
        rng.choice(["", prose(rng)]), calls, rng.choice(["", prose(rng)]), chunk=rng.choice([None, 30])
    )


def passing_fault(rng):
    """A failure that a retry mends."""
    return rng.choice(
        [
            Reply(prose(rng), thinking=prose(rng), cut=True),
            Reply(calls=[Call("write", '{"path": "never.txt", "content": "ha')], cut=True),
            Reply(calls=[call("write", path="never.txt", content="")], cut=True),
            Reply(thinking="Nothing to say"),
            Failure(429, "Slow down", {"retry-after-ms": "2"}),
            Failure(529, "Overloaded"),
            Raw(b"<html><title>Bad gateway</title></html>", 502),
            Raw(b"data: {not json\n\n"),
        ]
    )
