"""Review the files named on the command line, each in a session of its own, with a time limit."""

import asyncio
import sys

import pith


async def review(path: str) -> str:
    async with pith.start(tools=["read"], in_memory=True, max_turns=10) as agent:
        try:
            outcome = await asyncio.wait_for(agent.prompt(f"Name the worst flaw in {path}"), 120)
        except (TimeoutError, pith.PithError) as error:
            return f"{path}: failed: {error!r}"
        return f"{path}: {outcome.text}"


async def main() -> None:
    print(*await asyncio.gather(*map(review, sys.argv[1:])), sep="\n")


asyncio.run(main())
