import base64
import hashlib
import json
import signal
import subprocess
import time
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import urlopen

import pytest

from pith.api import Cancelled

TOKEN = "POST /api/accounts/oauth/token"
PIS_CLAUDE = {"type": "oauth", "access": "sk-ant-oat-1", "refresh": "r", "expires": 1, "more": [1]}
EXPIRED = {"type": "oauth", "access": "old", "refresh": "r0", "expires": 1, "clientId": "mine", "more": 1}


@pytest.fixture(autouse=True)
def addresses(home, site):
    home.env |= {"PITH_OPENAI_AUTH_URL": site.url, "PITH_OPENROUTER_AUTH_URL": site.url}


def begin(home, provider):
    """A sign-in that waits for the browser or a pasted line, and the query of the address that it shows."""
    process = home.start("auth", "login", provider, "--no-browser", stdin=subprocess.PIPE, text=True)
    url = next(line for line in process.stderr if line.startswith("http")).strip()
    assert url.startswith(home.env["PITH_OPENAI_AUTH_URL"])
    return process, dict(parse_qsl(urlsplit(url).query))


def returned(asked, **changes):
    answer = {"code": "the-code", "state": asked["state"], "client_id": "issued"} | changes
    return f"{asked['redirect_uri']}?{urlencode(answer)}"


def challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def tokens(access="access", **fields):
    return {"access_token": access, "refresh_token": "r1", "expires_in": 3600, **fields}


def test_storing_and_removing_a_key(home, auth):
    auth({"future": ["unknown"], "anthropic": PIS_CLAUDE})
    done = home.run("auth", "login", "groq", stdin=' "gsk-123" \r\n')
    assert "gsk-123" not in done.stdout + done.stderr
    assert (home.agent_dir / "auth.json").stat().st_mode & 0o777 == 0o600
    assert home.pi("auth", "print-api-key", "--provider", "groq").stdout == "gsk-123\n"
    for _ in range(2):
        home.run("auth", "logout", "groq")
    assert auth() == {"future": ["unknown"], "anthropic": PIS_CLAUDE}


@pytest.mark.parametrize("typed", ["", "export KEY=x\n", "sk-…1234\n", "!exit 1\n"])
def test_what_is_no_key_is_not_stored(home, typed):
    assert home.run("auth", "login", "groq", stdin=typed, check=False).returncode == 1
    assert not (home.agent_dir / "auth.json").exists()


def test_a_key_that_reads_as_an_unset_variable_is_pointed_out(home):
    assert "$def is not set" in home.run("auth", "login", "groq", stdin="abc$def\n").stderr


async def test_escape_at_a_local_servers_key_saves_nothing(home, site, start, person):
    async with start() as agent:
        person.answers += [site.url, None]
        with pytest.raises(Cancelled):
            await agent.commands.run("login", "vllm")
    assert not (home.agent_dir / "auth.json").exists()


def test_a_broken_file_is_not_overwritten(home):
    path = home.write(home.agent_dir / "auth.json", '{"groq": {"key": ')
    done = home.run("auth", "login", "xai", stdin="k\n", check=False)
    assert "auth.json" in done.stderr and path.read_text() == '{"groq": {"key": '


def test_pis_borrowed_sign_ins_are_neither_used_nor_changed(home, auth):
    before = auth({"anthropic": PIS_CLAUDE, "github-copilot": PIS_CLAUDE})
    print_key = ("auth", "print-api-key", "--provider", "anthropic")
    assert "another product's client id" in home.run(*print_key, check=False).stderr
    assert home.run(*print_key, env={"ANTHROPIC_API_KEY": "from-env"}).stdout == "from-env\n"
    assert "Claude Pro/Max is not offered" in home.run("auth", "login", "anthropic", stdin="mine\n").stderr
    assert home.run(*print_key).stdout == "mine\n" and auth()["anthropic"] == PIS_CLAUDE
    assert home.pi("auth", "check", "--provider", "anthropic", "--no-refresh").stdout == "ready\n"
    assert "API key" in home.run("auth", "login", "github-copilot", check=False).stderr
    for provider in ("anthropic", "anthropic", "github-copilot"):
        home.run("auth", "logout", provider)
    assert auth() == before


@pytest.mark.parametrize(
    "arguments",
    [
        "check --provider groq",
        "check --provider groq --json --credentials",
        "check --provider xai --json",
        "check --provider nowhere --json",
        "check --model zzzz --json",
        "check",
        "print-api-key --model scripted/model",
        "print-api-key --provider xai",
        "print-bearer-token --provider groq",
        "bogus",
    ],
)
def test_answers_and_exit_statuses_are_pis(home, arguments):
    options = {"env": {"GROQ_API_KEY": "gsk-1"}, "check": False}
    ours, theirs = (run("auth", *arguments.split(), **options) for run in (home.run, home.pi))
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)


@pytest.mark.parametrize("pasted", [False, True])
def test_sign_in_with_chatgpt(home, site, auth, pasted):
    site.routes[TOKEN] = tokens(scope="openid chatgpt.tokens.use.direct")
    process, asked = begin(home, "openai")
    assert (asked["client_id"], asked["agent_name_hint"]) == ("dynamic_agent_client", "pith")
    with pytest.raises(HTTPError):
        urlopen(returned(asked, state="from an earlier attempt"))
    if pasted:
        print(returned(asked), file=process.stdin, flush=True)
    else:
        assert b"return to pith" in urlopen(returned(asked)).read()
    assert process.wait() == 0
    (form,) = (request.body for request in site.seen(TOKEN))
    assert (form["code"], form["client_id"], form["redirect_uri"]) == (
        "the-code",
        "issued",
        asked["redirect_uri"],
    )
    assert challenge_of(form["code_verifier"]) == asked["code_challenge"]
    assert auth()["openai"]["clientId"] == "issued"
    assert (
        home.pi("auth", "check", "--provider", "openai", "--no-refresh", "--credentials").stdout == "access\n"
    )
    assert begin(home, "openai")[1]["ext_agent_host_id"] == asked["ext_agent_host_id"]


@pytest.mark.parametrize(
    ("paste", "cause"),
    [
        (lambda asked: returned(asked, state="other"), "not this sign-in"),
        (lambda asked: asked["redirect_uri"] + "?error=access_denied", "access_denied"),
        (returned, "did not allow use of your ChatGPT plan"),
    ],
)
def test_a_failed_sign_in_stores_nothing(home, site, paste, cause):
    site.routes[TOKEN] = tokens(scope="openid")
    process, asked = begin(home, "openai")
    assert cause in process.communicate(paste(asked) + "\n")[1] and process.returncode == 1
    assert not (home.agent_dir / "auth.json").exists()


def test_sign_in_with_openrouter(home, site, auth):
    site.routes["POST /api/v1/auth/keys"] = {"key": "sk-or-1"}
    process, asked = begin(home, "openrouter")
    urlopen(asked["callback_url"] + "?code=the-code").close()
    assert process.wait() == 0 and auth() == {"openrouter": {"type": "api_key", "key": "sk-or-1"}}
    assert challenge_of(site.requests[0].body["code_verifier"]) == asked["code_challenge"]


def test_processes_that_refresh_at_once_spend_the_token_once(home, site, auth):
    auth({"openai": EXPIRED, "anthropic": PIS_CLAUDE})
    site.routes[TOKEN] = lambda request: time.sleep(1) or tokens("new")
    processes = [home.start("auth", "print-bearer-token", "--provider", "openai") for _ in range(4)]
    assert [process.communicate()[0] for process in processes] == [b"new\n"] * 4
    (form,) = (request.body for request in site.seen(TOKEN))
    assert (form["grant_type"], form["refresh_token"], form["client_id"]) == ("refresh_token", "r0", "mine")
    stored = auth()
    assert (stored["openai"]["refresh"], stored["openai"]["more"], stored["anthropic"]) == (
        "r1",
        1,
        PIS_CLAUDE,
    )


def test_a_refresh_waits_for_pis_lock_and_takes_its_result(home, site, auth):
    auth({"openai": EXPIRED})
    lock = home.agent_dir / "auth.json.lock"
    lock.mkdir()
    process = home.start("auth", "print-bearer-token", "--provider", "openai")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.5)
    auth({"openai": EXPIRED | {"access": "pis", "expires": 9e12}})
    lock.rmdir()
    assert process.communicate()[0] == b"pis\n" and not site.requests


@pytest.mark.parametrize("command", ["-p hi", "auth print-bearer-token --provider openai"])
def test_an_interrupted_refresh_still_saves_the_only_valid_token(home, site, auth, configure, command):
    auth({"openai": EXPIRED})
    configure(openai={"baseUrl": site.url + "/v1"})
    site.routes[TOKEN] = lambda request: process.send_signal(signal.SIGINT) or time.sleep(0.3) or tokens()
    process = home.start(*command.split())
    assert b"Traceback" not in process.communicate()[1] and process.returncode
    assert auth()["openai"]["refresh"] == "r1"


def test_a_refused_refresh_keeps_the_entry(home, site, auth):
    auth({"openai": EXPIRED})
    site.routes[TOKEN] = (400, {"error": "invalid_grant"})
    assert home.run("auth", "check", "--provider", "openai", "--no-refresh").stdout == "ready\n"
    done = home.run("auth", "check", "--provider", "openai", check=False)
    assert done.returncode == 2 and "invalid_grant" in done.stderr and "auth login openai" in done.stderr
    assert auth() == {"openai": EXPIRED}


def test_a_request_uses_the_refreshed_token_within_the_plans_limits(home, site, auth, configure):
    auth({"openai": EXPIRED})
    configure(openai={"baseUrl": site.url + "/v1"})
    site.routes[TOKEN] = tokens("new")
    home.run("-p", "hi", check=False)
    (request,) = site.seen("POST /v1/responses")
    assert request.headers["Authorization"] == "Bearer new" and "max_output_tokens" not in request.body


async def test_the_first_login_ends_with_a_model(configure, auth, start, person):
    configure()
    async with start() as agent:
        person.answers += ["cloudflare-workers-ai", "cf-key", "acct"]
        assert "Using cloudflare-workers-ai/" in str(await agent.commands.run("login"))
        assert "/accounts/acct/" in (await agent.models.authenticate(agent.model)).base_url
        person.answers += ["cloudflare-workers-ai"]
        await agent.commands.run("logout")
        assert person.offered[-1] == ["cloudflare-workers-ai"] and json.dumps(auth()) == "{}"
