import pytest
from support.terminal import Terminal


@pytest.fixture
def start(home):
    """Starts pith on a pseudo-terminal, and unless told otherwise waits until its agent is ready."""
    opened = []

    def start(*arguments, ready=True, **options):
        opened.append(Terminal(home, *arguments, **options))
        return opened[-1].see("% of ") if ready else opened[-1]

    yield start
    for terminal in opened:
        terminal.close()
