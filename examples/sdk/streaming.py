"""Give the model a function, print its reply as it arrives, and steer it on the way."""

import asyncio

import pith
from pith.api import MessageUpdate, TextDelta, ToolExecutionStart


def stock(part: str) -> int:
    """How many of a part are in stock."""
    return {"bolt": 120, "nut": 4}.get(part, 0)


async def main() -> None:
    async with pith.start(tools=["read", stock], in_memory=True) as agent:
        async for event in agent.stream("Are we short of nuts?"):
            match event:
                case MessageUpdate(assistant_message_event=TextDelta(delta=text)):
                    print(text, end="", flush=True)
                case ToolExecutionStart(tool_name="stock"):
                    await agent.steer("Answer in one line.")


asyncio.run(main())
