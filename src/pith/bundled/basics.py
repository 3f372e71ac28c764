"""/help and /reload."""

from pith.api import Agent, Extension, Record

ext = Extension()


class CommandList(Record, frozen=True):
    commands: dict[str, str]

    def __str__(self) -> str:
        width = min(max(map(len, self.commands)), 32)
        return "\n".join(f"{usage:<{width}}  {purpose}" for usage, purpose in self.commands.items())


@ext.command(name="help")
def list_commands(agent: Agent) -> CommandList:
    """List the commands"""
    commands = sorted(agent.commands.all().items())
    return CommandList({f"/{name} {command.hint}".rstrip(): command.help for name, command in commands})


@ext.command
async def reload(agent: Agent) -> str:
    """Read settings, extensions, skills, templates and context files again"""
    await agent.reload()
    failed = sum(1 for loaded in agent.extensions.loaded if loaded.error)
    return f"Reloaded, but {failed} of the extensions failed" if failed else "Reloaded"
