import sys

import pytest
from support.site import says

from pith.llm.providers import Providers
from pith.types.errors import ProviderError


async def auth_for(key, **env):
    """Works out the address and credentials; sends nothing."""
    providers = Providers(env=env)
    return await providers.authenticate(providers.get(*key.split("/", 1)))


async def test_a_missing_key_says_how_to_get_one():
    with pytest.raises(ProviderError, match="set GROQ_API_KEY, or run `pith auth login groq`"):
        await auth_for("groq/openai/gpt-oss-120b")


async def test_anthropics_bearer_variable():
    auth = await auth_for("anthropic/claude-opus-5", ANTHROPIC_AUTH_TOKEN="t")
    assert (auth.api_key, auth.headers) == (None, {"Authorization": "Bearer t"})


async def test_azure_addresses():
    auth = await auth_for("azure/gpt-5.5", AZURE_OPENAI_API_KEY="k", AZURE_OPENAI_RESOURCE_NAME="mine")
    assert auth.base_url == "https://mine.openai.azure.com/openai/v1"
    env = {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_BASE_URL": "https://mine.services.ai.azure.com/"}
    assert (await auth_for("azure/claude-opus-5", **env)).base_url.endswith(".azure.com/anthropic")
    with pytest.raises(ProviderError, match="AZURE_OPENAI_RESOURCE_NAME"):
        await auth_for("azure/gpt-5.5", AZURE_OPENAI_API_KEY="k")


def test_azure_deployment(home, site):
    site.routes["POST /openai/v1/chat/completions"] = says("from azure")
    env = {
        "AZURE_OPENAI_API_KEY": "k",
        "AZURE_OPENAI_BASE_URL": site.url + "/openai/v1",
        "AZURE_OPENAI_DEPLOYMENT_NAME_MAP": "gpt-5.5=other, kimi-k2.6=mine",
    }
    assert home.run("--model", "azure/kimi-k2.6", "-p", "hi", env=env).stdout == "from azure\n"
    assert (site.requests[0].headers["api-key"], site.requests[0].body["model"]) == ("k", "mine")


async def test_cloudflare():
    env = {"CLOUDFLARE_API_KEY": "k", "CLOUDFLARE_ACCOUNT_ID": "acct"}
    assert [p.id for p in Providers(env=env).usable() if not p.local] == ["cloudflare-workers-ai"]
    with pytest.raises(ProviderError, match="CLOUDFLARE_GATEWAY_ID"):
        await auth_for("cloudflare-ai-gateway/claude-opus-4-8", **env)
    auth = await auth_for("cloudflare-ai-gateway/claude-opus-4-8", **env, CLOUDFLARE_GATEWAY_ID="gate")
    assert auth.base_url.endswith("/v1/acct/gate/anthropic")
    assert (auth.api_key, auth.headers) == (None, {"cf-aig-authorization": "Bearer k"})


async def test_cloudflares_gateway_may_need_no_key():
    providers = Providers(env={})
    providers.register(
        "cloudflare-ai-gateway", {"baseUrl": "http://127.0.0.1:1", "headers": {"x-api-key": "k"}}
    )
    auth = await providers.authenticate(providers.get("cloudflare-ai-gateway", "claude-opus-4-8"))
    assert auth.headers == {"x-api-key": "k"}


async def test_vertex_takes_a_token_from_gcloud(home):
    home.write("bin/gcloud", "#!/bin/sh\necho token-1\n").chmod(0o755)
    env = {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": "global", "PATH": str(home.project / "bin")}
    auth = await auth_for("google-vertex/gemini-2.5-pro", **env)
    assert (
        auth.base_url == "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google"
    )
    assert auth.headers == {"Authorization": "Bearer token-1"}
    auth = await auth_for("google-vertex/gemini-2.5-pro", **env | {"GOOGLE_CLOUD_LOCATION": "eu"})
    assert auth.base_url.startswith("https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/")


@pytest.fixture
def bedrock(home, site):
    """Runs pith against a stand-in that refuses the request. Returns stderr and the request's headers."""

    def run(**env):
        env |= {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": site.url, "AWS_EC2_METADATA_DISABLED": "true"}
        done = home.run("--model", "amazon-bedrock/sonnet", "-p", "hi", env=env, check=False)
        return done.stderr, site.requests[-1].headers if site.requests else None

    return run


def test_bedrock_with_variables(bedrock):
    assert bedrock(AWS_BEARER_TOKEN_BEDROCK="t")[1]["Authorization"] == "Bearer t"
    keys = {"AWS_ACCESS_KEY_ID": "AKIDVAR", "AWS_SECRET_ACCESS_KEY": "s", "AWS_SESSION_TOKEN": "session"}
    _, headers = bedrock(**keys, AWS_REGION="us-west-2")
    assert (
        "Credential=AKIDVAR/" in headers["Authorization"]
        and "/us-west-2/bedrock/" in headers["Authorization"]
    )
    assert headers["x-amz-security-token"] == "session"


def test_bedrock_with_a_profile(home, bedrock):
    assert "No AWS credentials" in bedrock()[0]
    assert "(work) could not be found" in bedrock(AWS_PROFILE="work")[0]
    home.write(
        home.path / ".aws/credentials", "[work]\naws_access_key_id=AKIDFILE\naws_secret_access_key=s\n"
    )
    home.write(home.path / ".aws/config", "[profile work]\nregion=eu-west-3\n")
    signature = bedrock(AWS_PROFILE="work")[1]["Authorization"]
    assert "Credential=AKIDFILE/" in signature and "/eu-west-3/bedrock/" in signature


@pytest.mark.parametrize("command", ["no-such-program", "echo oops"])
def test_a_broken_credential_process_is_named(home, bedrock, command):
    home.write(home.path / ".aws/config", f"[profile work]\ncredential_process={command}\n")
    assert "AWS credentials: " in bedrock(AWS_PROFILE="work")[0]


async def test_a_profile_without_the_extra(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setitem(sys.modules, "botocore.exceptions", None)
    with pytest.raises(ProviderError, match="`aws` extra"):
        await auth_for("amazon-bedrock/global.anthropic.claude-opus-5", AWS_PROFILE="work")
