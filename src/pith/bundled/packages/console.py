"""Arguments, output and progress that the package commands share."""

import argparse
import asyncio
from collections.abc import Callable
from itertools import count

from pith.api import Agent, printable


def parser(name: str, description: str, *, local: bool = False) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        f"pith {name}",
        description=description,
        epilog="-a (--approve) trusts this project for one command, and -na (--no-approve) ignores it.",
    )
    if local:
        result.add_argument(
            "-l",
            "--local",
            dest="scope",
            action="store_const",
            const="project",
            default="global",
            help="use this project's .pi/settings.json",
        )
    return result


def say(text: str) -> None:
    print(printable(text), flush=True)


async def with_progress(agent: Agent, label: str, work: Callable[[], object]) -> None:
    """Run a blocking step, and count the seconds on a terminal."""
    say(f"{label}…")
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        for seconds in count(1):
            if (await asyncio.wait([task], timeout=1))[0]:
                break
            agent.ui.progress("packages", f"{seconds} s")
        await task
    except asyncio.CancelledError:
        # Ctrl+C reaches the installer too. Give the step time to take its draft away.
        await asyncio.wait([asyncio.gather(task, return_exceptions=True)], timeout=5)
        raise
    finally:
        agent.ui.progress("packages", None)
