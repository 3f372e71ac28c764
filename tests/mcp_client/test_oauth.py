"""Bearer tokens and OAuth, against the SDK's own authorization server."""

import json
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from support.mcp import SERVERS, configure, free_port, script
from support.terminal import Terminal

WHOAMI = "return (await tools.mcp__notes__whoami()).content[0].text"


@pytest.fixture(scope="module")
def origin():
    with subprocess.Popen(
        [sys.executable, SERVERS / "guarded.py"], stdout=subprocess.PIPE, env={}
    ) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.kill()


@pytest.fixture
def url(home, origin):
    """Configures the server, and a browser that follows redirects as a consenting user would."""
    browser = home.write(
        home.path / "bin" / "xdg-open",
        f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])",
    )
    browser.chmod(0o755)
    home.env |= {"BROWSER": str(browser), "PATH": f"{browser.parent}:{home.env['PATH']}"}
    configure(home, notes={"url": f"{origin}/mcp"})
    return f"{origin}/mcp"


def forget(origin, kind):
    urlopen(f"{origin}/forget/{kind}", b"").close()


def test_sign_in_refresh_and_sign_out(home, origin, url):
    done = home.run("mcp", "list", check=False)
    assert (done.returncode, "notes: needs sign-in" in done.stdout) == (1, True)
    assert "connected, 1 tool" in home.run("mcp", "login", "notes").stdout
    stored = home.agent_dir / "mcp-auth.json"
    assert stored.stat().st_mode & 0o777 == 0o600
    forget(origin, "accesses")
    assert script(home, f"await Promise.all([1, 2, 3].map(() => tools.mcp__notes__whoami())); {WHOAMI}") == [
        "pith"
    ]
    assert "Signed out" in home.run("mcp", "logout", "notes").stdout
    assert json.loads(stored.read_text()) == {}
    assert "pith mcp login notes" in script(home, WHOAMI)[0]


def test_processes_share_one_refresh_and_a_refused_one_asks_for_a_sign_in(home, origin, url):
    home.run("-p", "/mcp login notes")
    stored = home.agent_dir / "mcp-auth.json"
    ((key, record),) = json.loads(stored.read_text()).items()
    stored.write_text(json.dumps({key: record | {"tokensExpireAt": 1}}))
    assert [process.wait() for process in [home.start("mcp", "list") for _ in range(2)]] == [0, 0]
    assert json.loads(stored.read_text())[key]["tokens"] != record["tokens"]
    forget(origin, "accesses")
    forget(origin, "refreshes")
    assert "needs sign-in" in home.run("mcp", "list", check=False).stdout


@pytest.mark.parametrize("first", ["pi", "run"])
def test_one_sign_in_serves_pi_and_pith(home, origin, url, first):
    getattr(home, first)("mcp", "login", "notes")
    for run in (home.run, home.pi, home.run):
        forget(origin, "accesses")
        assert "notes: connected" in run("mcp", "list").stdout


def test_a_registered_client_and_a_given_metadata_document(home, origin, url):
    port = free_port()
    oauth = {
        "clientId": f"registered-{port}",
        "clientSecret": "${SECRET}",
        "callbackPort": port,
        "scope": "notes",
    }
    oauth["authServerMetadataUrl"] = f"{origin}/.well-known/oauth-authorization-server"
    configure(home, notes={"url": url, "oauth": oauth})
    done = home.run("mcp", "login", "notes", env={"SECRET": "wrong"}, check=False)
    assert (done.returncode, "Cannot sign in" in done.stderr) == (1, True)
    home.env["SECRET"] = "its-secret"
    home.run("mcp", "login", "notes")
    forget(origin, "accesses")
    assert script(home, WHOAMI) == [f"registered-{port}"]
    assert "its-secret" not in (home.agent_dir / "mcp-auth.json").read_text()


def test_a_sign_in_that_nobody_finishes_times_out(home, url):
    done = home.run("mcp", "login", "notes", "--timeout", "2", env={"BROWSER": "true"}, check=False)
    assert (done.returncode, "not finished within 2 s" in done.stderr) == (1, True)


def test_bearer_tokens_and_provider_credentials(home, model, url):
    providers = {"scripted": model.provider, "firm": model.provider | {"apiKey": "fixed-token"}}
    home.write(home.agent_dir / "models.json", {"providers": providers})
    configure(
        home,
        header={"url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}},
        wrong={"url": url, "headers": {"Authorization": "Bearer not-this-one"}},
        broken={"url": url, "headers": {"Authorization": "!printf 'not-this-one\\nX: y'"}},
        provider={"url": url, "auth": {"provider": "firm"}},
        other={"url": url, "auth": {"provider": "scripted"}},
        page={"url": url + "/nothing"},
    )
    done = home.run("mcp", "list", "--json", env={"TOKEN": "fixed-token"}, check=False)
    header, wrong, broken, provider, other, page = json.loads(done.stdout)["servers"]
    assert (header["state"], provider["state"]) == ("connected", "connected")
    assert "HTTP 401" in wrong["error"]
    assert "Authorization" in broken["error"]
    assert "/login scripted" in other["error"]
    assert "HTTP 404" in page["error"]
    assert "not-this-one" not in done.stdout + done.stderr


def test_the_redirect_can_be_pasted_from_another_machine(home, url):
    with closing(Terminal(home, "mcp", "login", "notes", columns=500, env={"BROWSER": "true"})) as terminal:
        address = urlsplit(re.search(r"http\S+", terminal.see("Or paste").text)[0])
        with closing(HTTPConnection(address.netloc)) as browser:
            browser.request("GET", f"{address.path}?{address.query}")
            terminal.submit(browser.getresponse().getheader("Location"))
        assert terminal.finish() == 0
        assert "notes: connected" in terminal.text
