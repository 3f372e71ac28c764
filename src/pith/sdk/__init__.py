"""Options in, a running agent out: the wiring behind both `pith.start` and the command line."""
