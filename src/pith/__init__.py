"""A minimal terminal coding agent."""
