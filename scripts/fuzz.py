"""Fuzz pith's parsers, one after another: python scripts/fuzz.py [--seconds N] [TARGET...]

It needs the dev extra and atheris, which nothing else uses: .venv/bin/pip install atheris
The targets are in tests/fuzz/targets.py. Each distinct failure is printed with the shortest input
found for it; once it is fixed, add that to tests/fuzz/test_findings.py.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import atheris

ODD_VALUES = [None, True, 0, -1, 1.5, 1e308, 10**30, "", "x", "\ud83d", [], [None], ["x"], [{}], {}, {"a": 1}]


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Changing bytes seldom keeps JSON valid, so a line of it mostly has a whole value changed."""
    rng, lines = random.Random(seed), data.split(b"\n")
    at = rng.randrange(len(lines))
    try:
        value = json.loads(lines[at])
        parent, key = rng.choice(list(places(value)))
    except (ValueError, IndexError, RecursionError):
        return atheris.Mutate(data, max_size)
    if rng.random() < 0.3:
        return atheris.Mutate(data, max_size)
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice(ODD_VALUES)
    lines[at] = json.dumps(value, separators=(",", ":")).encode()
    return b"\n".join(lines)[:max_size]


def failure_of(check: Callable[[bytes], None], data: bytes) -> str | None:
    try:
        check(data)
    except Exception as error:
        ours = [
            frame for frame in traceback.extract_tb(error.__traceback__) if "lib/python" not in frame.filename
        ]
        return f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
    return None


def shortened(check: Callable[[bytes], None], data: bytes, failure: str) -> bytes:
    size = len(data) // 2
    while size:
        for at in reversed(range(0, len(data), size)):
            if failure_of(check, shorter := data[:at] + data[at + size :]) == failure:
                data = shorter
        size //= 2
    return data


def fuzz(name: str, corpus: str, seconds: int) -> None:
    """Does not return: libFuzzer ends the process."""
    check, seeds = TARGETS[name]
    for number, seed in enumerate(seeds):
        Path(corpus, str(number)).write_bytes(seed)
    seen = set()

    def run(data: bytes) -> None:
        if (failure := failure_of(check, data)) and failure not in seen:
            seen.add(failure)
            print(f"{name}: {failure}: {shortened(check, data, failure)!r}", flush=True)

    options = [f"-max_total_time={seconds}", "-timeout=60", f"-artifact_prefix={tempfile.gettempdir()}/"]
    atheris.Setup([sys.argv[0], corpus, *options], run, custom_mutator=mutate)
    atheris.Fuzz()


def supervise(name: str, seconds: int) -> bool:
    with tempfile.TemporaryDirectory() as corpus:
        command = [sys.executable, __file__, name, f"--seconds={seconds}", f"--corpus={corpus}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    ending = done.stderr[-2000:] if done.returncode else done.stderr.splitlines()[-1]
    print(f"{done.stdout}{name}: {ending}", flush=True)
    return not (done.stdout or done.returncode)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--corpus", help=argparse.SUPPRESS)
    given = parser.parse_args()
    sys.path[0] = str(Path(__file__).parents[1] / "tests")
    if given.corpus:  # The hooks stay on, since much of pith is imported on first use.
        atheris.instrument_imports(include=["pith"], enable_loader_override=False).__enter__()
    from fuzz.targets import TARGETS

    if unknown := set(given.targets) - TARGETS.keys():
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(TARGETS)}")
    if given.corpus:
        fuzz(given.targets[0], given.corpus, given.seconds)
    passed = [supervise(name, given.seconds) for name in given.targets or TARGETS]
    sys.exit(not all(passed))
