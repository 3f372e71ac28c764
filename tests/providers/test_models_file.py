import json

import pytest

from pith.llm.providers import Providers, expand_value, resolve_value, values
from pith.types.errors import PithError


def sent_key(home, **options):
    home.model.script("ok")
    home.run("-p", "hi", *options.pop("arguments", ()), **options)
    return home.model.requests[-1].headers.get("authorization")


def test_the_ollama_example_of_pis_docs(home, configure):
    ollama = {"baseUrl": home.model.url, "api": "openai-completions", "apiKey": "ollama"}
    document = {"$schema": "https://pi.dev/schemas/models.schema.json", "providers": {}}
    document["providers"]["ollama"] = ollama | {"models": [{"id": "qwen2.5-coder:7b"}]}
    home.write(home.agent_dir / "models.json", document)
    for arguments in ([], ["--model", "qwen2.5-coder:7b"], ["--model", "ollama/qwen2.5-coder:7b:high"]):
        home.model.script("hello")
        done = home.run("-p", "hi", *arguments)
        assert (done.stdout, done.stderr) == ("hello\n", "")
        assert json.loads(home.model.requests[-1].raw)["model"] == "qwen2.5-coder:7b"


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("TOKEN", "TOKEN"),
        ("$TOKEN", "abc"),
        ("x-${TOKEN}_y", "x-abc_y"),
        ("$$TOKEN", "$TOKEN"),
        ("$!bang", "!bang"),
        ("!printf ' from-%s\\n' $TOKEN", "from-abc"),
    ],
)
def test_key_forms(home, configure, written, sent):
    configure(mine=home.model.provider | {"apiKey": written})
    assert sent_key(home, env={"TOKEN": "abc"}) == f"Bearer {sent}"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("$UNSET", "$UNSET is not set"),
        ("!echo locked >&2; exit 3", "with 3. locked"),
        ("!true", "printed nothing"),
    ],
)
def test_a_key_that_does_not_resolve_names_the_cause(home, configure, written, cause):
    configure(mine=home.model.provider | {"apiKey": written})
    done = home.run("--model", "mine/model", "-p", "hi", check=False)
    assert done.returncode == 1 and cause in done.stderr and not home.model.requests


async def test_a_stuck_command_is_ended(monkeypatch):
    monkeypatch.setattr(values, "COMMAND_TIMEOUT", 0.1)
    with pytest.raises(PithError, match="did not end"):
        await resolve_value("!sleep 60", {"PATH": "/usr/bin:/bin"})


def test_a_dollar_that_names_nothing_is_text():
    assert expand_value("a$ $1 ${} ${open", {}) == "a$ $1 ${} ${open"


def test_order_of_credential_sources(home, configure, auth):
    options = {"env": {"GROQ_API_KEY": "from-env\r\n"}, "arguments": ["--model", "groq/gpt-oss-120b"]}
    configure(groq={"baseUrl": home.model.url})
    assert sent_key(home, **options) == "Bearer from-env"
    configure(groq={"baseUrl": home.model.url, "apiKey": "from-models"})
    assert sent_key(home, **options) == "Bearer from-models"
    auth({"groq": {"type": "api_key", "key": "$MINE", "env": {"MINE": "from-auth"}}})
    assert sent_key(home, **options) == "Bearer from-auth"
    options["arguments"] += ["--api-key", "from-flag"]
    assert sent_key(home, **options) == "Bearer from-flag"


def test_commands_run_each_request_in_models_json_and_once_in_auth_json(home, configure, auth):
    configure(mine=home.model.provider | {"headers": {"X-Team": "!echo . >> header; echo blue"}})
    auth({"mine": {"type": "api_key", "key": "!echo . >> key; echo k"}})
    home.model.script("one", "two")
    home.run("-p", "first", "second")
    assert home.model.requests[-1].headers["x-team"] == "blue"
    assert [(home.project / name).read_text().count(".") for name in ("header", "key")] == [2, 1]


def test_layers(home, configure):
    override = {"cost": {"input": 9}, "contextWindow": 5e3, "compat": {"supportsTemperature": True}}
    configure(
        anthropic={
            "baseUrl": "http://proxy.test",
            "compat": {"allowEmptySignature": True},
            "models": [{"id": "claude-haiku-4-5"}, {"id": "painter", "type": "image"}],
            "modelOverrides": {"claude-opus-5": override, "no-such-model": {}},
        },
        mine={"baseUrl": "https://api.deepseek.com/v1", "api": "openai-completions", "models": [{"id": "m"}]},
    )
    providers = Providers(str(home.agent_dir), env={"ANTHROPIC_API_KEY": "k"})
    bundled, opus = (p.get("anthropic", "claude-opus-5") for p in (Providers(env={}), providers))
    assert (opus.cost.input, opus.cost.output, opus.context_window) == (9, bundled.cost.output, 5000)
    assert opus.base_url == "http://proxy.test"
    assert opus.compat.allow_empty_signature and opus.compat.supports_temperature
    replaced = providers.get("anthropic", "claude-haiku-4-5")
    assert (replaced.api, replaced.context_window, replaced.reasoning) == (
        "anthropic-messages",
        128_000,
        False,
    )
    assert providers.get("mine", "m").compat.thinking_format == "deepseek"
    assert not {"painter", "no-such-model", "m"} & {model.id for model in providers.available()}
    assert providers.warnings == []


def test_openais_extras_go_only_to_openai(home, configure):
    configure(openai={"baseUrl": home.model.url}, mine={"baseUrl": "https://api.openai.com/v1", "api": "x"})
    providers = Providers(str(home.agent_dir), env={})
    assert [providers.get(name, "m").compat.supports_store for name in ("openai", "mine")] == [False, True]


def test_models_json_wins_over_a_registered_provider(home, configure):
    configure(acme={"modelOverrides": {"a": {"maxTokens": 7}}})
    providers = Providers(str(home.agent_dir), env={})
    providers.register("acme", home.model.provider | {"models": [{"id": "a", "maxTokens": 99}]})
    providers.reload()
    assert [(model.key, model.max_tokens) for model in providers.available()] == [("acme/a", 7)]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"models": [{"id": "m", "contextWindow": "big"}]}, "providers.mine.models[0].contextWindow"),
        ({"models": [{"name": "m"}]}, "providers.mine.models[0]"),
        ({"models": [{"id": "m", "maxTokens": 0}]}, "providers.mine.models[0]"),
        ({"models": [{"id": "m", "type": "chatt"}]}, "providers.mine.models[0].type"),
        ({"apiKey": 5}, "providers.mine.apiKey"),
        ({"compat": {"maxTokensField": "x"}}, "providers.mine.compat.maxTokensField"),
        ({"modelOverrides": {"m": {"cost": 1}}}, "providers.mine.modelOverrides.m.cost"),
        ({"api": None}, '"api"'),
        ({"baseUrl": None}, '"baseUrl"'),
    ],
)
def test_a_mistake_stops_with_its_place(home, configure, change, place):
    configure(mine=home.model.provider | change)
    done = home.run("-p", "hi", check=False)
    assert done.returncode == 1 and "models.json" in done.stderr and place in done.stderr


def test_a_misspelt_key_warns_and_a_key_of_pis_does_not(home, configure):
    models = [{"id": "model", "contextwindow": 1, "compat": {"supportsStrictMode": True}}]
    configure(mine=home.model.provider | {"models": models})
    home.model.script("ok")
    (warning,) = home.run("-p", "hi").stderr.splitlines()
    assert "Did you mean contextWindow?" in warning


def test_a_file_with_bom_comments_and_trailing_commas(home):
    text = '\ufeff// mine\r\n{"providers": {"mine": %s,},}' % json.dumps(home.model.provider)  # noqa: UP031
    home.write(home.agent_dir / "models.json", text)
    assert sent_key(home) == "Bearer scripted"


async def test_secrets(home, configure, auth):
    headers = {"X-Api-Key": "$GATE", "X-Title": "Project 2000"}
    mine = home.model.provider | {"apiKey": "!echo ran-1234-5678", "headers": headers}
    configure(mine=mine, other={"apiKey": "sk-no-key-required"}, ollama={"apiKey": "ollama"})
    auth({"anthropic": {"type": "oauth", "access": "access-0001", "refresh": "refresh-0002", "expires": 0}})
    providers = Providers(str(home.agent_dir), env={"GATE": "gate-00003", "HF_TOKEN": "hf_AbCdEfGh"})
    known = {"access-0001", "refresh-0002", "gate-00003", "hf_AbCdEfGh"}
    assert providers.secrets() == known
    await providers.authenticate(providers.get("mine", "model"))
    assert providers.secrets() == known | {"ran-1234-5678"}
    assert {"GATE", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY"} <= providers.key_variables()


def test_secrets_follow_changes(home, auth):
    providers = Providers(str(home.agent_dir), env={})
    assert providers.secrets() == set()
    providers.register("acme", {"apiKey": "acme-0001"})
    assert providers.secrets() == {"acme-0001"}
    auth({"xai": {"type": "api_key", "key": "xai-00002"}})
    assert providers.secrets() == {"acme-0001", "xai-00002"}
