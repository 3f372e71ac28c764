import json
import re
from pathlib import Path

import pytest
from support.outside import program

from pith.llm import Client, Options
from pith.llm.providers import Providers
from pith.llm.providers.vendors import table
from pith.types.messages import UserMessage

NEW = {
    "id": "claude-new",
    "name": "New",
    "tool_call": True,
    "reasoning": True,
    "reasoning_options": [{"type": "effort", "values": ["low", "high", "max", None]}],
    "modalities": {"input": ["text", "image"], "output": ["text"]},
    "limit": {"context": 500_000, "output": 64_000},
    "cost": {"input": 1, "output": 2, "tiers": [{"tier": {"size": 272_000}, "input": 3, "output": 4}]},
}


def test_every_bundled_model_makes_a_request_at_every_level():
    client, messages = Client(), [UserMessage("hi")]
    for provider in Providers(env={}).all():
        assert provider.local or not provider.ids() or provider.has(provider.vendor.default_model), (
            provider.id
        )
        for model in provider.models():
            assert 0 < model.max_tokens <= model.context_window
            for level in model.thinking_levels:
                assert b"hi" in client.encode(model, messages, Options(thinking=level))


def test_each_of_pis_providers_and_key_variables_is_known():
    packages = next(p for p in Path(program("pi")).resolve().parents if p.name == "@earendil-works")
    theirs = {path.stem for path in (packages / "pi-ai/dist/providers/data").glob("[a-z]*.json")}
    assert len(theirs) > 40
    assert theirs - {*table().vendors, *table().unsupported} == {"typesafe"}  # It has no chat models.
    documented = re.findall(
        r"\| `([A-Z_]+)` \|", (packages / "pi-coding-agent/docs/providers.md").read_text()
    )
    assert len(documented) > 30 and set(documented) <= Providers(env={}).key_variables()


def update(home, site, answer, **options):
    site.routes["GET /api.json"] = answer
    return home.run("update", "--models", env={"PITH_MODELS_URL": site.url + "/api.json"}, **options)


def test_update(home, site):
    listings = {"a": NEW, "b": NEW | {"id": "old", "status": "deprecated"}, "c": {"id": 1}}
    assert "1 model" in update(home, site, {"anthropic": {"models": listings}, "junk": 1}).stdout
    providers = Providers(str(home.agent_dir), env={})
    (model,) = providers.provider("anthropic").models()
    assert (model.id, model.context_window, model.input) == ("claude-new", 500_000, ["text", "image"])
    assert model.thinking_levels == ["off", "low", "high", "max"]
    assert (model.cost.tiers[0].input_tokens_above, model.cost.tiers[0].output) == (272_000, 4)
    assert providers.provider("anthropic").default_model() == model
    assert providers.provider("openai").has("gpt-5.5")


@pytest.mark.parametrize("answer", [(500, {}), b"<html>", {}, [1]])
def test_a_failed_update_changes_nothing(home, site, answer):
    done = update(home, site, answer, check=False)
    assert done.returncode == 1 and site.url in done.stderr
    assert not (home.agent_dir / "pith" / "catalogue.json").exists()


def test_a_failure_shows_no_password_of_the_address(home, site):
    address = site.url.replace("//", "//me:hunter2@") + "/api.json?token=hunter2"
    done = home.run("update", "--models", env={"PITH_MODELS_URL": address}, check=False)
    assert "404" in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize(
    "content",
    [
        "{",
        json.dumps({"version": 99, "date": "2999-01-01", "providers": {"openai": []}}),
        json.dumps({"version": 1, "date": "2020-01-01", "providers": {"openai": []}}),
    ],
)
def test_a_damaged_or_outdated_copy_is_passed_over(home, content):
    home.write(home.agent_dir / "pith" / "catalogue.json", content)
    assert Providers(str(home.agent_dir), env={}).provider("openai").has("gpt-5.5")
