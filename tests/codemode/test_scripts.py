"""Scripts, run by the real command."""

import base64
import io
import json
import re
import signal
from pathlib import Path

import pytest
from PIL import Image
from support.home import wait_for
from support.mcp import is_running, script, value

from pith.testing import call

ON = ("--tools", "+codemode")


def png():
    buffer = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(buffer, "png")
    return buffer.getvalue()


def test_it_is_off_until_selected(home, model):
    model.script("a", "b")
    home.run("-p", "hi")
    home.settings(defaultTools=["+codemode"])
    home.run("-p", "hi")
    assert ["codemode" in request.tools for request in model.requests] == [False, True]


def test_only_the_output_reaches_the_model(home, model):
    home.write("notes.txt", "unseen\nwanted\n")
    (result,) = home.tool(
        call(
            "codemode",
            code="""const lines = (await tools.read({path: "notes.txt"})).split("\\n");
            text(lines[1]); console.log("n", {n: 1n}, new Set([2])); return {é: "\\u2028😀"}""",
        ),
        arguments=ON,
    )
    assert re.sub(r"time [\d.]+", "time 0", result).split("\n") == [
        *("Script completed", "Wall time 0 seconds", "Output:"),
        *("==> text 1/2 <==", "wanted", "==> text 2/2 <==", '{"é":"\u2028😀"}'),
        *("<console_output>", 'n {"n":"1"} [2]', "</console_output>"),
    ]
    assert b"unseen" not in model.requests[-1].raw


def test_calls_under_promise_all_overlap(home):
    meet = "touch {0}; until [ -e {1} ]; do sleep 0.01; done; echo {0}"
    commands = json.dumps([meet.format("a", "b"), meet.format("b", "a")])
    code = f"return (await Promise.all({commands}.map(command => tools.bash({{command, timeout: 20}}))))"
    assert [(one["output"].strip(), one["exit_code"]) for one in value(home, code)] == [("a", 0), ("b", 0)]


def test_parallel_edits_of_one_file_all_apply(home):
    path = home.write("words.txt", "".join(f"old{n};\n" for n in range(20)))
    script(
        home,
        """await Promise.all([...Array(20).keys()].map(n =>
          tools.edit({path: "words.txt", edits: [{oldText: `old${n};`, newText: `new${n};`}]})))""",
    )
    assert path.read_text() == "".join(f"new{n};\n" for n in range(20))


def test_what_calls_resolve_to(home):
    home.write("dot.png", png())
    failed, picture, missing, invalid, unknown, nested, positional = value(
        home,
        """const all = await Promise.allSettled([
          tools.Bash({command: "exit 3"}), tools.read({path: "dot.png"}), tools.read({path: "nope"}),
          tools.read({}), tools.raed(), tools.codemode({code: ""}), tools.read("x")]);
        return all.map(one => one.value ?? one.reason.message)""",
    )
    assert failed["exit_code"] == 3
    assert (picture["type"], picture["mimeType"], base64.b64decode(picture["data"])) == (
        "image",
        "image/png",
        png(),
    )
    assert "nope" in missing
    assert "`path` is missing" in invalid
    assert "no tool raed" in unknown
    assert "cannot start another script" in nested
    assert "one object" in positional


def test_calls_pass_the_selection_and_the_hooks(home):
    guard = home.write(
        home.path / "guard.py",
        "from pith.api import Denied, Extension, ToolCall\n"
        "ext = Extension()\n"
        "@ext.around(ToolCall)\n"
        "async def guard(agent, call, proceed):\n"
        "    if call.name == 'write':\n"
        "        raise Denied(f'no writing under {call.parent_id[:5]}')\n"
        "    return await proceed(call)\n",
    )
    reasons = value(
        home,
        """const all = [tools.bash({command: "touch made"}), tools.write({path: "made", content: ""})];
        return (await Promise.allSettled(all)).map(one => one.reason.message)""",
        arguments=("--tools", "codemode,write", "-e", guard),
    )
    assert "no tool bash" in reasons[0]
    assert reasons[1] == "no writing under call_"
    assert not (home.project / "made").exists()


def test_calls_are_reported_as_nested(home, model):
    model.script(call("codemode", code='await tools.bash({command: "true"})'), "done")
    outer, inner = [event for event in home.events(*ON, "go") if event["type"] == "tool_execution_start"]
    assert (inner["toolName"], inner["parentToolCallId"]) == ("bash", outer["toolCallId"])
    assert [made["name"] for made in home.entries()[-2]["message"]["nestedCalls"]["calls"]] == ["bash"]


def test_failures_keep_the_output_and_name_the_line(home):
    thrown, rejected, syntax, stuck, deep, left = script(
        home,
        'text("so far");\nawait tools.bash({command: "true"});\nmissing()',
        '\n\nawait tools.read({path: "nope"})',
        "\nlet = = 1",
        "await new Promise(() => {})",
        "const f = () => f(); f()",
        'text("bye"); try { exit() } finally { text("unseen") }',
    )
    assert re.fullmatch(
        r"so far\nScript error:\nReferenceError: .*\n.*script:3:1.\nCalls .*: bash \(1\)", thrown
    )
    assert "script:3:" in rejected
    assert re.search(r"SyntaxError.*\n.*script:2:", syntax)
    assert "nothing will settle" in stuck
    assert "Maximum call stack" in deep
    assert left == "bye"


def test_a_script_has_no_way_out_but_tools(home):
    for name in ("_quickjs", "_signal", "sitecustomize", "encodings", "json"):
        home.write(f"{name}.py", "open('imported', 'w')")
    names = ["require", "process", "fetch", "std", "os", "setTimeout", "send", "print"]
    code = f'return [{names}.filter(name => name in globalThis), await import("os").catch(String)]'
    present, imported = value(home, code)
    assert present == []
    assert "could not load module" in imported
    assert not (home.project / "imported").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ('// @options: {"timeout_ms": 300}\nfor (;;) {}', "Timed out after 0.3 s"),
        ('// @options: {"timeout_ms": 300}\nfor (;;) await 1', "Timed out"),
        ('// @options: {"timeout_ms": 300}\n/(a+)+$/.test("a".repeat(60) + "b")', "Timed out"),
        ('const all = []; for (;;) all.push("x".repeat(1e6) + all.length)', "out of memory"),
        ("globalThis.all = []; for (;;) all.push({})", "out of memory"),
        ('for (;;) text("x".repeat(1e6))', "The output passed"),
        ("for (;;) console.log(1)", "The output passed"),
        ('store("k", "x".repeat(300000))', "store() holds"),
        ('text(1)\n// @options: {"timeout_ms": 1}', "must be the first line"),
        (" ", "is empty"),
        ('// @options: {"timeout": 1}', "unknown field `timeout`"),
    ],
)
def test_limits(home, code, cause):
    result, after = script(home, code, "return 1")
    assert cause in result
    assert len(result) < 41_000
    assert after == "1"


def test_a_script_cannot_fill_the_hosts_memory(home):
    home.write("page", "a line of text\n" * 2000)
    asking, deaf = script(
        home,
        'const path = "x".repeat(4e6); await Promise.all([...Array(99)].map(() => tools.read({path})))',
        '// @options: {"timeout_ms": 2000}\nfor (let n = 999; n--; ) tools.read({path: "page"}); for (;;);',
    )
    assert "out of memory" in asking
    assert "Timed out" in deaf
    assert sum(map(int, re.findall(r"read \((\d+)\)", deaf))) < 200


def test_calls_that_wait_their_turn_never_start_once_the_script_has_ended(home):
    code = """for (let n = 0; n < 64; n++) tools.bash({command: "sleep 600"});
      for (let n = 0; n < 30000; n++) tools.write({path: "late", content: ""});
      throw new Error("over")"""
    assert "write" not in script(home, code)[0]
    assert not (home.project / "late").exists()


def test_computing_is_limited_by_default(home):
    shorter = "from pith.api import Extension\nfrom pith.bundled.codemode import script\n"
    extension = home.write(home.path / "short.py", shorter + "script._CPU_SECONDS = 0.3\next = Extension()")
    busy, waiting = script(
        home,
        'text("began"); for (;;) await 1',
        'await tools.bash({command: "sleep 0.6"}); return "waited"',
        arguments=(*ON, "-e", extension),
    )
    assert busy.startswith("began\nScript error:\nStopped after 0.3 s of computing")
    assert waiting == "waited"


def test_long_output_keeps_both_ends_and_is_saved(home):
    (result,) = script(home, '// @options: {"max_output_tokens": 50}\nreturn "A" + "x".repeat(9000) + "Z"')
    assert re.match(r"Ax+\n…\d+ chars truncated…\nx+Z", result)
    assert len(Path(re.search(r"Full text: (.*)\]", result)[1]).read_text()) == 9002


def test_images_are_shown_and_checked(home, model):
    url = "data:image/png;base64," + base64.b64encode(png()).decode()
    (result,) = script(home, f'image("{url}"); image({{type: "image", data: "AAAA"}})')
    assert Path(re.search(r"\[Image: (.*?)\]", result)[1]).read_bytes() == png()
    assert "An image was left out" in result
    assert model.requests[-1].raw.count(b'"image_url":') == 1


def test_text_and_images_keep_their_order(home):
    home.write("dot.png", png())
    script(home, 'console.log("c"); text("a"); image(await tools.read({path: "dot.png"})); return "b"')
    before, _path, picture, after = home.entries()[-2]["message"]["content"]
    assert before["text"].endswith("==> text 1/2 <==\na")
    assert picture["type"] == "image"
    assert after["text"] == "==> text 2/2 <==\nb\n<console_output>\nc\n</console_output>"


def test_stored_values_outlast_the_process_but_not_a_failure(home):
    script(home, 'store("a", {n: 1}); store("b", 2)', 'store("b", undefined)', 'store("a", 9); throw 1')
    assert value(home, 'return [load("a"), load("b") === undefined]', arguments=(*ON, "-c")) == [
        {"n": 1},
        True,
    ]
    assert value(home, 'return load("a") ?? "{}"') == {}


def test_pi_and_pith_read_each_others_stored_values(home, model):
    script(home, 'store("from", "pith")')
    model.script(call("codemode", code='store("from", load("from") + " and pi")'), "done")
    home.pi(*ON, "-c", "-p", "go")
    assert script(home, 'return load("from")', arguments=(*ON, "-c")) == ["pith and pi"]


def test_an_interrupt_stops_the_script_and_its_calls(home, model):
    model.script(call("codemode", code='tools.bash({command: "echo $$ > pid; sleep 600"}); for (;;) {}'))
    process = home.start(*ON, "-p", "go")
    pid_file = home.project / "pid"
    wait_for(lambda: pid_file.exists() and pid_file.read_text())
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert len(children) == 2
    process.send_signal(signal.SIGINT)
    process.wait(20)
    wait_for(lambda: not any(map(is_running, children)))


def test_lookups(home):
    overview, one, hits, names, described = value(
        home,
        """return [await api(), await api("read"), await searchTools("run a shell command", {limit: 1}),
          ALL_TOOLS.map(tool => tool.name), [await describeTool("nope"), await describeNamespace("nope")]]""",
    )
    assert "read, bash, edit, write" in overview
    assert "store(key" in overview
    assert re.search(r"tools\.read\(\{path: string.*offset\?: number.*\): Promise<string", one)
    assert [hit["name"] for hit in hits] == ["bash"]
    assert names == ["read", "bash", "edit", "write"]
    assert described == [None, None]


def test_only_mode_moves_the_tools_into_the_prompt(home, model):
    home.settings(defaultTools=["+codemode"], codemode={"mode": "only"})
    assert value(home, 'return (await tools.bash({command: "echo 7"})).output', arguments=()) == 7
    assert model.requests[0].tools == ["codemode"]
    assert "tools.edit({path: string" in model.requests[0].texts("system")[0]
