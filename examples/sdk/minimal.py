"""Ask once, with the user's own model and settings."""

import asyncio

import pith


async def main() -> None:
    async with pith.start(in_memory=True) as agent:
        print((await agent.prompt("What does this project do?")).text)


asyncio.run(main())
