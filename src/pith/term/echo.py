"""Keeping a typed secret off the screen."""

import termios
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_echo() -> Iterator[None]:
    """Only the final Enter shows. Unlike `getpass`, this leaves the reading, and so Ctrl+C, to the caller."""
    before, quiet = termios.tcgetattr(0), termios.tcgetattr(0)
    quiet[3] = quiet[3] & ~termios.ECHO | termios.ECHONL
    termios.tcsetattr(0, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
