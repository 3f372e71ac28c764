"""A program on a pseudo-terminal, with just enough of a terminal to answer its queries."""

import os
import select
import signal
import termios
import time
from pathlib import Path
from typing import Self

from benchmarks.stage import Process, Stage

_ANSWERS = {
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
    b"\x1b[6n": b"\x1b[1;1R",
}
_PATIENCE_SECONDS = 120


class Console:
    def __init__(self, stage: Stage, *arguments: str) -> None:
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO  # so that only the program can show a key
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.process = Process(stage, *arguments, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def type(self, text: str) -> None:
        os.write(self._master, text.encode())

    def shows(self, text: str, seconds: float) -> bool:
        """Read the output until the text appears, or for so long."""
        deadline, seen = time.monotonic() + seconds, b""
        while select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0]:
            output = os.read(self._master, 1 << 16)
            for query, answer in _ANSWERS.items():
                if query in output:
                    os.write(self._master, answer)
            seen = seen[-200:] + output
            if text and text.encode() in seen:
                return True
            if time.monotonic() > deadline:
                break
        return False

    def expect(self, text: str) -> None:
        if not self.shows(text, _PATIENCE_SECONDS):
            raise RuntimeError(f"{text} never appeared")

    def rest(self, seconds: float) -> None:
        self.shows("", seconds)

    def first_key_ms(self) -> float:
        """Press a key again and again until it shows, since early ones may be thrown away."""
        for _ in range(_PATIENCE_SECONDS * 200):
            self.type("Ж")
            if self.shows("Ж", 0.005):
                return (time.monotonic() - self.process.started) * 1000
        raise RuntimeError("no key ever showed")

    def key_ms(self, key: str, outcome: str = "") -> float:
        self.rest(0.05)
        pressed = time.monotonic()
        self.type(key)
        self.expect(outcome or key)
        return (time.monotonic() - pressed) * 1000

    def _status(self, name: str) -> str:
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def resident_mb(self) -> float:
        return int(self._status("statm").split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def cpu_seconds(self) -> float:
        fields = self._status("stat").rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        os.killpg(self.process.popen.pid, signal.SIGKILL)
        self.process.popen.wait()
        os.close(self._master)
