import contextlib
import json

import pytest
from support.site import Site

import pith
from pith.api import UI


@pytest.fixture
def site():
    with contextlib.closing(Site()) as running:
        yield running


@pytest.fixture
def configure(home):
    """Replace models.json's providers."""
    return lambda **providers: home.write(home.agent_dir / "models.json", {"providers": providers})


@pytest.fixture
def auth(home):
    """Write auth.json if given entries; return what it holds."""
    path = home.agent_dir / "auth.json"

    def access(entries=None):
        if entries is not None:
            home.write(path, entries)
        return json.loads(path.read_text())

    return access


class Person(UI):
    """Gives the listed answers in turn. `(value, key)` presses a picker's action key on a value."""

    can_ask = True

    def __init__(self):
        self.answers, self.offered, self.notes, self.fractions = [], [], [], []

    async def select(self, title, choices, *, actions=(), **_):
        self.offered.append([getattr(choice, "value", choice) for choice in choices])
        answer = self.answers.pop(0)
        if isinstance(answer, tuple):
            answer, key = answer
            await next(action for action in actions if action.key == key).run(answer)
        assert answer is None or answer in self.offered[-1]
        return answer

    async def select_many(self, title, choices):
        return self.answers.pop(0)

    async def input(self, title, placeholder="", *, secret=False):
        return self.answers.pop(0)

    def notify(self, message, level="info"):
        self.notes.append(message)

    def progress(self, key, label, fraction=None):
        self.fractions.append(fraction)


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def start(home, person):
    """An agent in this process, with `person` in front of it."""
    return lambda: pith.start(cwd=str(home.project), agent_dir=str(home.agent_dir), in_memory=True, ui=person)
