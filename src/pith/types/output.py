"""Writing to a descriptor that another program may have made non-blocking."""

import os
import select


def write_all(descriptor: int, data: bytes) -> None:
    """Block until it is all written, so that a slow reader holds the agent back."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
