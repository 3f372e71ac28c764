"""`--mode acp`: pith as an editor's agent."""

from pydantic import BaseModel

from pith.agent.launch import Launch


async def run(launch: Launch) -> int:
    # The SDK declares hundreds of models, of which few are used. Each is then compiled on first use.
    BaseModel.model_config["defer_build"] = True
    try:
        from pith.modes.acp.server import serve
    finally:
        del BaseModel.model_config["defer_build"]
    return await serve(launch)
