"""`--mode rpc`: Pi's protocol of JSON lines on standard input and output."""

from pith.modes.rpc.server import run

__all__ = ["run"]
