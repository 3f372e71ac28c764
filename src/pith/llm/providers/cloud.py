"""The providers whose address or signature depends on the user's cloud account."""

import asyncio
import re
import time
from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec.structs import replace

from pith.llm.model import Auth, AwsCredentials, Model
from pith.llm.providers.values import resolve_value
from pith.types.errors import PithError, explain

Env = Mapping[str, str]

_AZURE_DOMAINS = (".openai.azure.com", ".ai.azure.com", ".cognitiveservices.azure.com")
_VERTEX_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
_GCLOUD_TOKEN = "!gcloud auth application-default print-access-token"
_GCLOUD_REUSE_SECONDS = 300
_gcloud_tokens: dict[str | None, tuple[str, float]] = {}


async def complete(auth: Auth, model: Model, env: Env) -> Auth:
    if model.provider == "azure":
        return _azure(auth, model, env)
    if model.provider == "google-vertex":
        return await _vertex(auth, model, env)
    if model.provider == "cloudflare-ai-gateway":
        # The key opens the gateway. In the usual header it would be passed on to the model's vendor.
        opener = {"cf-aig-authorization": f"Bearer {auth.api_key}"} if auth.api_key else {}
        return replace(auth, api_key=None, headers=opener | auth.headers)
    return await _bedrock(auth, model, env)


def _azure(auth: Auth, model: Model, env: Env) -> Auth:
    resource = env.get("AZURE_OPENAI_RESOURCE_NAME")
    address = env.get("AZURE_OPENAI_BASE_URL") or (resource and f"https://{resource}.openai.azure.com")
    address = (address or auth.base_url or model.base_url).strip().rstrip("/")
    if "://" not in address:
        raise PithError("Azure needs AZURE_OPENAI_BASE_URL (https://...) or AZURE_OPENAI_RESOURCE_NAME.")
    root = "/".join(address.split("/")[:3])
    path = address.removeprefix(root).partition("?")[0]
    if root.endswith(_AZURE_DOMAINS) and path in ("", "/openai", "/openai/v1", "/openai/v1/responses"):
        address = root + ("/anthropic" if model.api == "anthropic-messages" else "/openai/v1")
    if (version := env.get("AZURE_OPENAI_API_VERSION")) and model.api.endswith("responses"):
        address += f"{'&' if '?' in address else '?'}api-version={version}"
    pairs = (pair.partition("=") for pair in env.get("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "").split(","))
    deployments = {name.strip(): deployment.strip() for name, _, deployment in pairs}
    return replace(auth, base_url=address, model_id=deployments.get(model.id) or None)


async def _vertex(auth: Auth, model: Model, env: Env) -> Auth:
    given = auth.base_url or model.base_url
    if auth.api_key:
        return replace(auth, base_url=given or "https://aiplatform.googleapis.com/v1/publishers/google")
    project = env.get("GOOGLE_CLOUD_PROJECT") or env.get("GCLOUD_PROJECT")
    location = env.get("GOOGLE_CLOUD_LOCATION")
    if not project or not location:
        raise PithError(
            "Vertex AI needs GOOGLE_CLOUD_API_KEY, or GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION."
        )
    account = env.get("GOOGLE_APPLICATION_CREDENTIALS")
    token, until = _gcloud_tokens.get(account, ("", 0))
    if time.time() >= until:
        token = await resolve_value(_GCLOUD_TOKEN, env, "Google's default credentials (gcloud)")
        _gcloud_tokens[account] = token, time.time() + _GCLOUD_REUSE_SECONDS
    host = _VERTEX_HOSTS.get(location, f"{location}-aiplatform") + ".googleapis.com"
    address = given or f"https://{host}/v1/projects/{project}/locations/{location}/publishers/google"
    return replace(auth, base_url=address, headers={"Authorization": f"Bearer {token}", **auth.headers})


async def _bedrock(auth: Auth, model: Model, env: Env) -> Auth:
    address = auth.base_url or model.base_url or env.get("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "")
    region = _region_in(model.id, address) or env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION")
    keys: tuple[str, str, str | None] | None = None
    if not auth.api_key and env.get("AWS_ACCESS_KEY_ID") and env.get("AWS_SECRET_ACCESS_KEY"):
        keys = env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], env.get("AWS_SESSION_TOKEN") or None
    elif not auth.api_key:
        keys, profile_region = await asyncio.to_thread(_from_aws_chain, env.get("AWS_PROFILE") or None)
        region = region or profile_region
    region = region or ("eu-central-1" if model.id.startswith("eu.") else "us-east-1")
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    address = address or f"https://bedrock-runtime.{region}.{domain}"
    return replace(auth, base_url=address, aws=AwsCredentials(region, *keys) if keys else None)


def _region_in(model_id: str, address: str) -> str | None:
    if model_id.startswith("arn:") and model_id.count(":") > 3:
        return model_id.split(":")[3]
    found = re.search(r"bedrock-runtime[^.]*\.([^.]+)\.(vpce\.)?amazonaws\.", address)
    return found[1] if found else None


def _from_aws_chain(profile: str | None) -> tuple[tuple[str, str, str | None], str | None]:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise PithError(
            "Bedrock needs AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. "
            "For profiles, SSO and roles, install pith with its `aws` extra."
        ) from None
    try:
        session = _aws_session(profile)
        credentials = session.get_credentials()
        if credentials is None:
            raise PithError("No AWS credentials were found. Set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK.")
        frozen = credentials.get_frozen_credentials()
        return (frozen.access_key, frozen.secret_key, frozen.token), session.get_config_variable("region")
    except (BotoCoreError, ClientError, OSError, ValueError, RuntimeError) as error:  # as botocore leaks them
        raise PithError(f"AWS credentials: {explain(error)}") from None


@cache
def _aws_session(profile: str | None) -> Any:
    """Kept, because a session renews temporary credentials as they expire."""
    from botocore.session import Session

    return Session(profile=profile)
