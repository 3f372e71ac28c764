"""`--mode acp`: the Agent Client Protocol, through which editors drive an agent."""

from pith.modes.acp.server import run

__all__ = ["run"]
