import json
import random

import pytest

from pith.llm.providers import NO_MODEL, Providers
from pith.types.errors import Cancelled, PithError


def with_keys(*names):
    return Providers(env={f"{name}_API_KEY": "key" for name in names})


@pytest.fixture
def shop(home, configure):
    """Two providers on the scripted server, which have the model `both` in common."""
    ids = ["big-9", "big-10", "big-10-20260101", "big-10-fast", "odd:high", "both"]
    models = [{"id": id, "reasoning": True} for id in ids] + [{"id": "x1", "name": "Little Wonder"}]
    configure(
        one=home.model.provider | {"models": models},
        two=home.model.provider | {"models": [{"id": "both"}, {"id": "one/other"}]},
    )
    return Providers(str(home.agent_dir), env={})


@pytest.mark.parametrize(
    ("pattern", "key", "level"),
    [
        ("big", "one/big-10", None),
        ("BIG-9:low", "one/big-9", "low"),
        ("wonder", "one/x1", None),
        ("odd:high", "one/odd:high", None),
        ("one/odd:high:max", "one/odd:high", "max"),
        ("two/both", "two/both", None),
        ("Two/one/other:off", "two/one/other", "off"),
        ("one/unlisted:8b", "one/unlisted:8b", None),
    ],
)
def test_patterns(shop, pattern, key, level):
    model, found = shop.resolve(pattern)
    assert (model.key, found) == (key, level)


@pytest.mark.parametrize(
    ("pattern", "provider", "message"),
    [
        ("both", None, "one/both, two/both"),
        ("nothing-like-it", None, "No model matches"),
        ("", None, "No model matches"),
        ("one/", None, "Name a model"),
        ("x", "antropic", "Did you mean anthropic"),
        ("openai-codex/gpt-5.5", None, "pith auth login openai"),
    ],
)
def test_bad_patterns(shop, pattern, provider, message):
    with pytest.raises(PithError, match=message):
        shop.resolve(pattern, provider)


def test_any_text_gives_a_model_or_a_plain_error(shop):
    rng = random.Random(3)
    parts = ["one", "two", "/", ":", "high", "*", "[", " ", "big", "é", "ollama", "\\", "-"]
    for _ in range(150):
        pattern = "".join(rng.choices(parts, k=rng.randint(1, 5)))
        assert all(model.id for model, _ in shop.scope([pattern]))
        try:
            assert shop.resolve(pattern)[0].id
        except PithError as error:
            assert str(error)


def test_credentials_decide_between_providers():
    assert with_keys("OPENROUTER").resolve("openai/gpt-5.5")[0].provider == "openrouter"
    assert with_keys("OPENROUTER", "OPENAI").resolve("openai/gpt-5.5")[0].provider == "openai"
    assert with_keys("AZURE_OPENAI").resolve("gpt-5.5")[0].provider == "azure"
    assert with_keys().resolve("sonnet")[0].key == "anthropic/claude-sonnet-5"


def test_an_unknown_id_borrows_from_its_relative_and_says_so():
    providers = with_keys("ANTHROPIC")
    new, old = providers.get("anthropic", "claude-opus-9"), providers.get("anthropic", "claude-opus-5")
    assert (new.name, new.cost, new.context_window) == ("claude-opus-9", old.cost, old.context_window)
    assert providers.get("anthropic", "mystery").cost.input == 0
    assert "prices of claude-opus-5" in providers.warnings[0] and "no price" in providers.warnings[1]


def test_scope(shop):
    scope = shop.scope(["ONE/big-10-*:high", "both", "wonder", "x1", "absent"])
    assert [(model.key, level) for model, level in scope] == [
        ("one/big-10-20260101", "high"),
        ("one/big-10-fast", "high"),
        ("one/both", None),
        ("two/both", None),
        ("one/x1", None),
    ]
    assert len(shop.warnings) == 2


async def test_a_token_set_for_other_purposes_is_the_last_resort(home):
    assert (await Providers(str(home.agent_dir), env={"HF_TOKEN": "t"}).default()).provider == "scripted"
    assert (await Providers(env={"HF_TOKEN": "t"}).default()).provider == "huggingface"


async def test_a_provider_that_was_set_up_comes_before_a_stray_key(home, configure, auth):
    async def chosen():
        return (await Providers(str(home.agent_dir), env={"OPENAI_API_KEY": "k"}).default()).provider

    assert await chosen() == "scripted"
    configure(scripted=home.model.provider, openai={"baseUrl": home.model.url})
    assert await chosen() == "openai"
    configure()
    assert await chosen() == "openai"
    auth({"groq": {"type": "api_key", "key": "k"}})
    assert await chosen() == "groq"


def test_flags_reach_the_request(home, shop):
    for arguments in (["--model", "big:high"], ["--models", "big-10:high,x1"]):
        home.model.script("ok")
        home.run(*arguments, "-p", "hi")
        body = json.loads(home.model.requests[-1].raw)
        assert (body["model"], body["reasoning_effort"]) == ("big-10", "high")


def test_without_a_model_or_a_key(home, configure):
    configure()
    assert NO_MODEL.count("\n") == 2
    assert NO_MODEL in home.run("-p", "hi", check=False).stderr
    assert home.run("--list-models").stdout == NO_MODEL + "\n"


def test_the_list_is_pis(home, shop):
    ours, theirs = (run("--list-models").stdout.splitlines() for run in (home.run, home.pi))
    assert sorted(map(str.rstrip, ours)) == sorted(map(str.rstrip, theirs))
    assert [line.split()[1] for line in home.run("--list-models", "bgfst").stdout.splitlines()[1:]] == [
        "big-10-fast"
    ]


def test_commands_without_a_terminal(home, shop):
    commands = ["/model big-9 --save", "/thinking max --save", "/scoped-models big-9, x1 --save"]
    assert "Using one/big-9, thinking high" in home.run("-p", *commands).stdout
    assert json.loads((home.agent_dir / "settings.json").read_text()) == {
        "defaultProvider": "one",
        "defaultModel": "big-9",
        "defaultThinkingLevel": "max",
        "enabledModels": ["big-9", "x1"],
    }
    for command, cause in [("/model groq/x", "GROQ_API_KEY"), ("/thinking lots", "off, minimal")]:
        assert cause in home.run("-p", command, check=False).stderr


async def test_pickers(home, shop, start, person):
    settings = home.agent_dir / "settings.json"
    async with start() as agent:
        person.answers += ["one/big-10", "low", None]
        await agent.commands.run("model")
        await agent.commands.run("thinking")
        with pytest.raises(Cancelled):
            await agent.commands.run("model")
        assert (agent.model.id, agent.thinking, settings.exists()) == ("big-10", "low", False)
        person.answers += [["two/both", "one/x1"], "No", ("one/x1", "app.models.save")]
        await agent.commands.run("scoped-models")
        await agent.commands.run("model")
        assert person.offered[-1][:2] == ["two/both", "one/x1"]
        assert json.loads(settings.read_text()) == {"defaultProvider": "one", "defaultModel": "x1"}


def test_a_saved_default_is_used_although_the_saved_scope_lacked_it(home, shop):
    home.settings(enabledModels=["big-*"])
    home.run("-p", "/model x1 --save")
    assert home.run("-p", "/model").stdout == "Using one/x1\n"


def test_a_key_given_for_one_provider_never_goes_to_another(home, site, configure):
    configure(openai={"baseUrl": site.url}, openrouter={"baseUrl": home.model.url, "apiKey": "k"})
    home.run("--model", "openai/gpt-5.5", "--api-key", "mine", "-p", "hi", check=False)
    assert site.requests[0].headers["Authorization"] == "Bearer mine" and not home.model.requests
