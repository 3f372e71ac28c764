"""One streaming interface to five model APIs."""

from pith.llm.model import Auth, Compat, Model, Options

__all__ = ["Auth", "Compat", "Model", "Options"]
