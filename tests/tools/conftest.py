import pytest


@pytest.fixture
async def agent(model, home):
    async with model.start(
        cwd=str(home.project),
        agent_dir=str(home.agent_dir),
        tools=["read", "write", "edit", "bash", "grep", "find", "ls"],
    ) as agent:
        yield agent


@pytest.fixture
def use(agent):
    """Call a tool through the agent's hooks."""
    return lambda name, **arguments: agent.tools.call(name, arguments)
