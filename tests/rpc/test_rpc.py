import base64
import io
import json

import pytest
from PIL import Image
from support.home import PITH, json_lines
from support.outside import npm_package, program
from support.rpc import LineClient, Rpc

from pith.testing import Failure, Reply, call

ASKING = """
from pith.api import Extension
ext = Extension()

@ext.command
async def ask(agent):
    print("stray output")
    ui = agent.ui
    ui.set_status("k", "busy")
    ui.set_widget("k", ["line"])
    return [await ui.select("Which?", ["a", "b"]), await ui.confirm("Sure?"), await ui.input("Name"),
            await ui.edit("Text", "draft")]

@ext.command
async def hurry(agent):
    return [await agent.ui.within(0.05, agent.ui.confirm("Sure?")), await agent.ui.input("Name")]
"""


@pytest.mark.parametrize(
    "line",
    [
        b"null",
        b"[]",
        b"{",
        b"\xff",
        b"{}",
        b'{"type": 3}',
        b'{"type": "__init__"}',
        b'{"type": "prompt"}',
        b"[" * 10**5,
    ],
    ids=lambda line: repr(line[:20]),
)
def test_a_bad_line_gets_an_error_and_the_process_goes_on(home, line):
    rpc = Rpc(home)
    rpc.write(line)
    assert rpc.until(type="response")["success"] is False
    assert rpc("get_state")["isStreaming"] is False


def test_a_wrong_field_is_named_as_the_client_spelt_it(home):
    assert "`modelId`" in Rpc(home).response("set_model", provider="scripted")["error"]


def test_piped_commands_are_carried_out_before_exit(home):
    home.model.script("a\u2028b")
    done = home.run("--mode", "rpc", stdin='{"type": "prompt", "message": "x\u2028y"}\r\n')
    records = json_lines(done.stdout)
    assert (records[0]["data"], records[-1]["type"]) == ({"disposition": "started"}, "agent_settled")
    assert home.model.requests[0].texts("user") == ["x\u2028y"]


def test_queues_and_abort(home):
    home.model.script(Reply("partial", hang=True), "steered")
    rpc = Rpc(home)
    rpc("prompt", message="go")
    rpc.until(type="message_update")
    assert rpc.response("prompt", message="again")["success"] is False
    assert rpc("prompt", message="one", streamingBehavior="followUp") == {"disposition": "queued"}
    assert rpc("clear_queue") == {"steering": [], "followUp": ["one"]}
    rpc("steer", message="two")
    assert rpc("get_state")["pendingMessageCount"] == 1
    rpc("abort")
    rpc.until(type="agent_settled", aborted=False)
    assert home.model.requests[-1].texts("user") == ["go", "two"]


def test_a_retry_and_a_shell_command_can_be_aborted(home):
    home.model.script(Failure(429, headers={"Retry-After": "50"}))
    rpc = Rpc(home)
    rpc("prompt", message="go")
    assert rpc.until(type="auto_retry_start")["delayMs"] == 50_000
    rpc("abort_retry")
    assert rpc("get_state")["isStreaming"] is False
    id = rpc.send("bash", command="echo began; sleep 100")
    assert rpc.until(type="bash_execution_update") == {
        "type": "bash_execution_update",
        "id": id,
        "delta": "began\n",
    }
    rpc.send("abort_bash")
    assert rpc.until(type="response", id=id)["data"]["cancelled"] is True


def test_dialogs_and_built_in_commands(home):
    rpc = Rpc(home, "-e", home.write("asking.py", ASKING))
    rpc.send("prompt", message="/ask")
    answers = {
        "select": {"value": "b"},
        "confirm": {"confirmed": True},
        "input": {"cancelled": True},
        "editor": {"value": "x"},
    }
    for method, answer in answers.items():
        rpc.write({"type": "extension_ui_response", "id": rpc.until(method=method)["id"], **answer})
    assert rpc.until(type="command_result")["data"] == ["b", True, None, "x"]
    assert {"setStatus", "setWidget"} <= {record.get("method") for record in rpc.records}
    assert rpc("prompt", message="/name From a slash") == {"disposition": "handled"}
    assert rpc("get_state")["sessionName"] == "From a slash"


def shape(value):
    """The keys of a response, leaving out what the two programs may each add."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items() if key not in ("compat", "details", "usage")}
    return "number" if type(value) in (int, float) else type(value).__name__


DRIVER = """
const [, , library, cliPath] = process.argv;
const { RpcClient } = await import(library);
const client = new RpcClient({ cliPath, cwd: process.cwd() });
await client.start();
const seen = {};
const run = async (name, ...args) => (seen[name] = (await client[name](...args)) ?? null);
await run("promptAndWait", "first");
await client.promptAndWait("second");
const plain = `getState getAvailableModels cycleModel cycleThinkingLevel getAvailableThinkingLevels
  getSessionStats getMessages getEntries getTree getLastAssistantText getForkMessages getCommands
  clearQueue abort abortRetry abortBash compact`;
for (const name of plain.match(/[A-Za-z]+/g)) await run(name);
await run("setModel", "scripted", "model");
await run("setThinkingLevel", "low");
await run("setSteeringMode", "all");
await run("setFollowUpMode", "all");
await run("setAutoCompaction", false);
await run("setAutoRetry", false);
await run("setSessionName", "named");
await run("bash", "echo hi");
await run("exportHtml", "out.html");
await run("clone");
await run("fork", seen.getForkMessages[1].entryId);
await run("newSession");
await run("switchSession", seen.getState.sessionFile);
await run("steer", "later");
await run("followUp", "later still");
await client.stop();
console.log(JSON.stringify(seen));
"""
LAUNCHER = """
const child = require("child_process").spawn(%s, process.argv.slice(2), { stdio: "inherit" });
process.on("SIGTERM", () => child.kill());
child.on("exit", (code) => process.exit(code ?? 1));
"""


def test_pis_own_client_gets_what_it_gets_from_pi(home):
    package = npm_package("pi", "@earendil-works/pi-coding-agent")
    driver = home.write("driver.mjs", DRIVER)
    home.model.otherwise = "answer"

    def drive(cli):
        home.settings(compaction={"keepRecentTokens": 1})
        return json.loads(home.run(driver, package / "dist/index.js", cli, command=program("node")).stdout)

    ours = drive(home.write("launcher.cjs", LAUNCHER % json.dumps(PITH)))
    assert "second" in (home.project / "out.html").read_text()
    assert shape(ours) == shape(drive(program("pi")))
    assert (ours["getLastAssistantText"], ours["fork"]["text"], ours["bash"]["output"]) == (
        "answer",
        "second",
        "hi\n",
    )


def test_the_pi_acp_adapter_drives_pith(home, tmp_path):
    adapter = npm_package("pi-acp", "pi-acp") / "dist/index.js"
    home.model.script(call("write", path="made.txt", content="x"), "All done")
    # With no npm on its PATH, the adapter cannot look for updates.
    env = home.env | {"PI_ACP_PI_COMMAND": PITH, "PATH": str(tmp_path)}
    acp = LineClient(home, adapter, command=program("node"), env=env)

    def request(method, **params):
        acp.write({"jsonrpc": "2.0", "id": (id := acp.next_id()), "method": method, "params": params})
        return acp.until(id=id)["result"]

    request("initialize", protocolVersion=1, clientCapabilities={})
    session = request("session/new", cwd=str(home.project), mcpServers=[])["sessionId"]
    done = request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    updates = [
        record["params"]["update"] for record in acp.records if record.get("method") == "session/update"
    ]
    assert (done["stopReason"], (home.project / "made.txt").read_text()) == ("end_turn", "x")
    assert {"type": "text", "text": "All done"} in [update.get("content") for update in updates]
    assert "tool_call" in [update["sessionUpdate"] for update in updates]
    acp.process.stdin.close()


def test_an_unknown_model_is_refused(home):
    rpc = Rpc(home)
    assert (
        rpc.response("set_model", provider="scripted", modelId="x")["error"] == "Model not found: scripted/x"
    )
    assert rpc("get_state")["model"]["id"] == "model"


def test_an_image_is_scaled_and_known_by_its_bytes(home):
    picture = io.BytesIO()
    Image.new("RGB", (5000, 100)).save(picture, "PNG")
    image = {"type": "image", "mimeType": "image/gif", "data": base64.b64encode(picture.getvalue()).decode()}
    home.model.script("seen")
    rpc = Rpc(home)
    assert (
        "not valid base64" in rpc.response("prompt", message="look", images=[image | {"data": "x"}])["error"]
    )
    rpc("prompt", message="look", images=[image])
    rpc.until(type="agent_settled")
    kind, data = home.model.requests[0].messages[-1]["content"][-1]["image_url"]["url"].split(",")
    sent = Image.open(io.BytesIO(base64.b64decode(data)))
    assert (kind, sent.width) == (f"data:{sent.get_format_mimetype()};base64", 2000)


def test_a_shell_command_stays_with_the_session_that_is_left(home):
    rpc = Rpc(home)
    rpc.send("bash", command="echo private; sleep 600")
    rpc.until(type="bash_execution_update")
    rpc("new_session")
    rpc("abort_bash")
    assert rpc("get_messages")["messages"] == []
    assert "private" in home.entries()[-1]["message"]["output"]


def test_a_question_can_time_out(home):
    rpc = Rpc(home, "-e", home.write("asking.py", ASKING))
    rpc.send("prompt", message="/hurry")
    assert rpc.until(method="confirm")["timeout"] == 50
    question = rpc.until(method="input")
    assert "timeout" not in question
    rpc.write({"type": "extension_ui_response", "id": question["id"], "value": "late"})
    assert rpc.until(type="command_result")["data"] == [None, "late"]
