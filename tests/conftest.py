import os

import pytest
from support.home import Home
from support.outside import PATH

from pith.testing import ScriptedModel

# What installers and model downloads need to reach their sources. Nothing else is inherited.
_KEPT = ("CI", "HF_", "PIP_", "PYTEST_", "REQUESTS_CA_BUNDLE", "SSL_CERT_")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    """Code that runs in the test's own process sees neither the user's keys nor their home."""
    for name in list(os.environ):
        if not name.startswith(_KEPT) or name == "HF_TOKEN":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("PI_OFFLINE", "1")


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def home(tmp_path, model):
    scratch = Home(tmp_path, model)
    yield scratch
    scratch.close()
