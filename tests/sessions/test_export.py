import json
import os
import stat
import sys

import pytest
from playwright.sync_api import expect, sync_playwright
from support.outside import program
from support.session_files import Script, rows

from pith.term.theme import ROLES

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
DIFF = " 1 def add(a, b):\n-2     return a - b\n+2     return a + b"


@pytest.fixture
def browse(home):
    """Opens a script's export. The test fails if the page asks for anything or logs an error."""
    problems = []
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)

        def browse(script, **options):
            home.run("--export", script.save(home.project / "s.jsonl"), "page.html")
            address = (home.project / "page.html").as_uri()
            page = browser.new_page(offline=True, **options)
            page.on("request", lambda r: r.url.startswith((address, "data:")) or problems.append(r.url))
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", problems.append)
            page.goto(address)
            return page

        yield browse
        browser.close()
    assert problems == []


def branching():
    script = Script()
    script.user("Fix add")
    script.tool("read", {"path": "add.py"}, "first line\nsecond line")
    trunk = script.reply(
        "## Plan\n\n| a | b |\n|---|--:|\n| 1 | 2 |",
        "```python\nif a < b: pass\n```\n<https://example.test/a>",
    )
    script.chat("Try a rewrite", "The rewrite failed")
    script.add("label", targetId=script.leaf, label="dead end")
    script.leaf = trunk
    script.message(
        "user",
        content=[
            {"type": "text", "text": "Just edit"},
            {"type": "image", "data": PIXEL, "mimeType": "image/png"},
        ],
    )
    script.tool("edit", {"path": "add.py"}, "Edited", details={"diff": DIFF})
    script.reply({"type": "toolCall", "id": "x", "name": "bash", "arguments": {"command": "pytest"}})
    return script


def test_the_page_shows_markdown_diffs_folds_and_branches(browse):
    page = browse(branching())
    main = page.locator("main")
    expect(main.locator("h2")).to_have_text("Plan")
    expect(main.locator("td").last).to_have_css("text-align", "right")
    expect(main.locator(".prose pre")).to_have_text("if a < b: pass")
    expect(main.locator("pre .k").first).to_have_text("if")
    expect(main.locator("a")).to_have_attribute("href", "https://example.test/a")
    expect(main.locator(".added")).to_be_visible()
    expect(main.locator("summary", has_text="pytest")).to_contain_text("no result")
    expect(main.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(main.get_by_text("second line")).to_be_hidden()
    main.locator("summary", has_text="read").click()
    expect(main.get_by_text("second line")).to_be_visible()

    expect(main.get_by_text("The rewrite failed")).to_be_hidden()
    page.locator("nav").get_by_text("Try a rewrite").click()
    expect(main.get_by_text("The rewrite failed")).to_be_visible()
    expect(main.get_by_text("Just edit")).to_be_hidden()
    page.reload()
    expect(main.get_by_text("dead end")).to_be_visible()
    page.locator("nav input").fill("SECOND line")
    expect(page.locator("#tree a")).to_have_count(1)

    plain = browse(branching(), java_script_enabled=False)
    expect(plain.get_by_text("Just edit")).to_be_visible()
    expect(plain.get_by_text("The rewrite failed")).to_be_hidden()


def test_all_text_stays_text(browse, model):
    markup = f"""</title></pre></script>"'><img src="{model.url}/x" onerror="document.title='ran'"><u>&amp;"""
    script = Script(markup, markup)
    script.add("model_change", provider=markup, modelId=markup)
    script.message(
        "system", content=markup, toolsAdded=[{"name": markup, "description": markup, "parameters": {}}]
    )
    script.user(markup)
    script.rows[-1] |= {"id": markup, "timestamp": markup}
    script.leaf = markup
    script.add("label", targetId=markup, label=markup)
    script.add("session_info", name=markup)
    script.message("user", content=[{"type": "image", "data": PIXEL, "mimeType": markup}])
    script.tool(markup, {"path": markup, markup: [markup]}, markup)
    script.tool("edit", {}, markup, details={"diff": markup})
    script.message("bashExecution", command=markup, output=markup)
    script.add("custom_message", customType=markup, content=markup, display=True)
    script.add("branch_summary", summary=markup)
    links = f"""![a" onerror="x]({model.url}/x "t") [b](javascript:alert(1))"""
    links += " [c]( JaVa&#115;cript:x) [d](//host.test)"
    nested = """[e](https://example.test "&lt;https://example.test/onclick=x&gt;")"""
    nested += ' <https://example.test/"onclick="x>'
    script.reply(
        markup, links, nested, f"```{markup}\n{markup}\n```", {"type": "thinking", "thinking": markup}
    )
    script.reply(stopReason="error", errorMessage=markup)
    page = browse(script)
    page.click("#unfold")
    assert page.title() == page.locator(".user .said").first.text_content() == markup
    assert page.locator("img, u, [onerror], [onclick]").count() == 0
    assert page.locator("script").count() == 1
    targets = page.locator("main a[href]").evaluate_all("links => links.map(link => link.href)")
    assert sorted(targets) == [
        f"{model.url}/x",
        "https://example.test/",
        "https://example.test/%22onclick=%22x",
    ]


def test_nothing_that_was_said_is_lost_or_garbled(browse):
    script = Script()
    inner = {"calls": [{"name": "read", "arguments": {"path": "inner.py"}, "status": "ok"}]}
    script.tool("task", {"task": "look"}, "\x1b]0;title\x07out\tput\r\n", nestedCalls=inner)
    script.reply(
        "one\ntwo \\<T> \x1b[1mbold\x1b[0m \u202eforwards [code](src/a.py) https://example.test/a_b.\n\n"
        "3. three<br>lines\n\n[1]: https://example.test/source\n\n```make,ignore\nall:\n\tcc\n```"
    )
    page = browse(script)
    page.click("#unfold")
    said = page.locator(".said")
    assert said.locator("p").all_inner_texts() == [
        "one\ntwo <T> bold forwards code (src/a.py) https://example.test/a_b.",
        "[1]: https://example.test/source",
    ]
    expect(said.locator("a")).to_have_attribute("href", "https://example.test/a_b")
    assert said.locator("li[value='3']").inner_text() == "three\nlines"
    assert said.locator("pre:has(.nf)").text_content() == "all:\n\tcc\n"
    assert page.locator(".tool pre").text_content() == "out\tput\n"
    expect(page.locator(".tool details details summary")).to_contain_text("read inner.py")


def test_a_long_session_opens_at_its_end_and_all_of_it_can_be_reached(browse):
    script = Script()
    script.chat(*(f"message {n}." for n in range(2500)))
    page = browse(script)
    first = page.locator("main").get_by_text("message 0.")
    expect(page.locator("main").get_by_text("message 2499.")).to_be_visible()
    expect(first).to_be_hidden()
    page.click("#earlier")
    page.click("#earlier")
    expect(first).to_be_visible()


def test_exports_are_private_and_overwrite_only_pages(home):
    script = branching()
    script.rows[0]["cwd"] = str(home.project)
    source = script.save(home.project / "s.jsonl")
    home.write("pith-session-sample.html", "an earlier export")
    notes = home.write("notes.md", "mine")
    assert "pith-session-sample.html" in home.run("--export", "s.jsonl").stdout
    for taken in ("s.jsonl", "notes.md"):
        assert "already exists" in home.run("--export", source, taken, check=False).stderr
    assert (rows(source), notes.read_text()) == (script.rows, "mine")
    home.run("--session", source, "-p", "/export out/branch one.jsonl")
    branch = home.project / "out/branch one.jsonl"
    assert "rewrite" not in branch.read_text()
    assert rows(branch)[:5] == script.rows[:5]
    for path in (branch, home.project / "pith-session-sample.html"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "No such file" in home.run("--export", "absent.jsonl", check=False).stderr
    assert "nothing to export" in home.run("-p", "/export", check=False).stderr


FAKE_GH = """#!{python}
import json, os, sys
if os.environ.get("SIGNED_OUT"):
    sys.exit("Please run gh auth login")
json.dump([sys.argv[1:], open(sys.argv[-1]).read()], open(os.environ["HOME"] + "/upload", "w"))
print("https://gist.example.test/someone/abc123")
"""


def test_share_uploads_a_secret_gist_only_when_told_to(home):
    gh = home.write(home.path / "bin" / "gh", FAKE_GH.format(python=sys.executable))
    env, upload = {"PATH": str(gh.parent)}, home.path / "upload"
    home.model.script("hello there")
    home.run("-p", "hi")
    gh.rename(hidden := gh.with_name("hidden"))
    assert "needs GitHub's `gh`" in home.run("-c", "-p", "/share --yes", env=env, check=False).stderr
    hidden.rename(gh).chmod(0o755)
    assert "--yes" in home.run("-c", "-p", "/share", env=env, check=False).stderr
    assert (
        "gh auth login"
        in home.run("-c", "-p", "/share --yes", env=env | {"SIGNED_OUT": "1"}, check=False).stderr
    )
    assert not upload.exists()
    assert "gist.example.test/someone/abc123" in home.run("-c", "-p", "/share --yes", env=env).stdout
    arguments, page = json.loads(upload.read_text())
    assert arguments[:-1] == ["gist", "create"]
    assert "hello there" in page and not os.path.exists(arguments[-1])


def colours(page):
    return page.evaluate("(s => [s.backgroundColor, s.color])(getComputedStyle(document.body))")


@pytest.mark.parametrize("browser", ["light", "dark"])
def test_the_page_takes_the_theme(home, browse, browser):
    own = {
        "light": ["rgb(253, 252, 250)", "rgb(36, 34, 30)"],
        "dark": ["rgb(25, 24, 22)", "rgb(231, 227, 218)"],
    }
    sea = {"name": "sea", "colors": dict.fromkeys(ROLES, ""), "vars": {"deep": "#024"}}
    home.write(home.agent_dir / "themes/sea.json", sea | {"export": {"pageBg": "deep"}})
    home.write(home.agent_dir / "themes/bad.json", sea | {"name": "bad", "export": {"pageBg": "</style>"}})
    deep = ["rgb(0, 34, 68)", own["dark"][1]]
    wanted = {
        "system": own[browser],
        "dark": own["dark"],
        "sea": deep,
        "light/sea": own["light"] if browser == "light" else deep,
        "bad": own[browser],
    }
    for theme, expected in wanted.items():
        home.settings(theme=theme)
        assert colours(browse(branching(), color_scheme=browser)) == expected, theme
