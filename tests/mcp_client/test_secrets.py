"""Servers' credentials stay from the model and the session."""

import pytest
from support.mcp import configure

from pith.testing import call
from pith.workspace import MARKER

SERVERS = {
    "local": {
        "command": "server",
        "args": ["--api-key", "hidden-01", "--token=hidden-02", "postgres://me:hidden-03@db/shown-01"],
        "env": {
            "GITHUB_TOKEN": "hidden-04",
            "DB_PASSWORD": 'hidden-05 "$x',
            "API_KEY": "${FIRST}",
            "OTHER": "${SECOND_TOKEN}",
            "HEADERS": '{"Authorization": "Bearer hidden-06", "Version": "shown-02"}',
            "MODEL": "shown-03",
            "MAX_TOKENS": "shown-04",
            "SSH_KEY": "shown-05.pem",
        },
    },
    "remote": {
        "url": "http://127.0.0.1:9/mcp?apiKey=hidden-07&profile=shown-06",  # never connected to
        "headers": {
            "Authorization": "Bearer hidden-08",
            "X-Who": "hidden0123456789abcdef",
            "X-Set": "shown-07",
        },
        "oauth": {"clientId": "shown-08", "clientSecret": "hidden-09"},
    },
}
SIGN_IN = {
    "tokens": {"access_token": "hidden-10", "refresh_token": "hidden-11", "token_type": "Bearer"},
    "clientInformation": {"client_secret": "hidden-12", "token_endpoint_auth_method": "shown-09"},
}


@pytest.mark.parametrize("arguments", [(), ("--no-mcp",)])
def test_the_files_and_the_environment_are_masked(home, arguments):
    servers = configure(home, **SERVERS)
    sign_ins = home.write(home.agent_dir / "mcp-auth.json", {"mcp__remote|url": SIGN_IN})
    home.write("shown-05.pem", "")
    results = home.tool(
        call("read", path=str(servers)),
        call("read", path=str(sign_ins)),
        call("bash", command="env"),
        arguments=arguments,
        env={"FIRST": "hidden-13", "SECOND_TOKEN": "hidden-14"},
    )
    for text in ("".join(results), home.session_files()[0].read_text()):
        assert "hidden" not in text.replace(MARKER, "")
        assert [number for number in range(1, 10) if f"shown-0{number}" not in text] == []
        assert "${FIRST}" in text


def test_a_commands_output_and_a_later_sign_in_are_masked(home, model, odd):
    home.write("vault", "hidden-01")
    configure(home, odd=odd.entry({"API_KEY": "!cat vault"}, exposure="direct"))

    def sign_in(request):
        return call("read", path=str(home.write(home.agent_dir / "mcp-auth.json", {"one": SIGN_IN})))

    model.script(call("mcp__odd__env"), sign_in, "done")
    home.run("-p", "go")
    results = model.requests[-1].texts("tool")
    assert [result.count(MARKER) for result in results] == [1, 3]
