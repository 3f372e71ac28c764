"""Running the main task so that a signal ends it in good order."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any

_GRACE_SECONDS = 5


def run(main: Coroutine[Any, Any, int]) -> int:
    """The first signal cancels `main`, whose clean-up kills running commands.

    A second one, or a clean-up that takes too long, breaks into whatever blocks, and leaves it one second.
    """
    received: list[int] = []

    async def supervise() -> int:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task

        def stop(number: int, frame: object) -> None:
            # A closing terminal can send SIGHUP twice, which is no sign of impatience.
            if received and number != signal.SIGHUP:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(1)
                raise KeyboardInterrupt
            if not received:
                received.append(number)
                signal.signal(signal.SIGALRM, stop)
                signal.alarm(_GRACE_SECONDS)
                if not loop.is_closed():
                    loop.call_soon_threadsafe(task.cancel)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, stop)
        return await main

    try:
        return asyncio.run(supervise())
    except (asyncio.CancelledError, KeyboardInterrupt):
        return 128 + (received[0] if received else signal.SIGINT)
