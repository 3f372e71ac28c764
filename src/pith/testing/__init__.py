"""A scripted model, for testing extensions and programs that embed pith."""

from pith.testing.model import ScriptedModel
from pith.testing.script import Call, Failure, Reply, Request, call

__all__ = ["Call", "Failure", "Reply", "Request", "ScriptedModel", "call"]
