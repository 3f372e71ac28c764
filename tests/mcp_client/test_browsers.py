"""Real browser servers, driving Chromium against a page on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.home import wait_for
from support.mcp import configure, script
from support.outside import program

PAGE = b"""<title>Counter</title>
<button onclick="this.textContent = 'Pressed'; console.log('it was pressed')">Press</button>"""
QUIET = "--no-sandbox --disable-background-networking --disable-component-update --no-proxy-server"
LOOPBACK_ONLY = "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE)


@pytest.fixture
def page():
    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def processes_of(home):
    found = []
    for path in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [path] if path.readlink() == home.project else []
        except OSError:
            continue
    return found


@pytest.fixture
def chromium(home):
    launcher = home.write(
        home.path / "chromium", f'#!/bin/sh\nexec {program("chromium")} {QUIET} {LOOPBACK_ONLY} "$@"'
    )
    launcher.chmod(0o755)
    home.env["TMPDIR"] = "/tmp"  # Chromium keeps a socket there, whose path must be short.
    yield str(launcher)
    wait_for(lambda: not processes_of(home))


def test_playwright(home, model, page, chromium):
    arguments = ["--headless", "--isolated", "--executable-path", chromium]
    configure(home, playwright={"command": program("playwright-mcp"), "args": arguments})
    (output,) = script(
        home,
        f"""const say = result => result.content[0].text;
        await tools.mcp__playwright__browser_navigate({{url: "{page}"}});
        const [, target] = say(await tools.mcp__playwright__browser_snapshot()).match(/"Press" .ref=(\\w+)/);
        await tools.mcp__playwright__browser_click({{target}});
        text(say(await tools.mcp__playwright__browser_snapshot()));
        const shot = await tools.mcp__playwright__browser_take_screenshot();
        image(shot.content.find(block => block.type === "image"))""",
        arguments=(),
    )
    assert 'button "Pressed"' in output
    assert b"data:image/png;base64," in model.requests[-1].raw


def test_chrome_devtools(home, page, chromium):
    entry = {
        "command": program("chrome-devtools-mcp"),
        "args": [
            "--headless",
            "--isolated",
            "--no-usage-statistics",
            "--no-performance-crux",
            "-e",
            chromium,
        ],
        "env": {"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
    }
    configure(home, **{"chrome-devtools": entry})
    (output,) = script(
        home,
        f"""const ask = async (name, args) => (await tools.chrome_devtools[name](args)).content[0].text;
        const pageId = Number((await ask("new_page", {{url: "{page}"}})).match(/(\\d+): .*127.0.0.1/)[1]);
        const [, uid] = (await ask("take_snapshot", {{pageId}})).match(/uid=(\\S+) button/);
        await ask("click", {{pageId, uid}});
        return ask("list_console_messages", {{pageId}})""",
        arguments=(),
    )
    assert "it was pressed" in output
