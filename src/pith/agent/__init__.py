"""The loop, the hook chain, tool dispatch and the command table. Features live in extensions."""

from pith.agent.agent import Agent
from pith.agent.extension import Extension
from pith.agent.extensions import Source

__all__ = ["Agent", "Extension", "Source"]
