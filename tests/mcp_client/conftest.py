import pytest
from support.home import wait_for
from support.mcp import Odd


@pytest.fixture
def odd(home):
    server = Odd(home)
    yield server
    wait_for(lambda: not server.survivors())
