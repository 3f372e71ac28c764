"""The interfaces. Each sends commands and consumes events, and holds no agent logic."""
