"""A stdio MCP server that misbehaves on request. It notes each start and message in $ODD_JOURNAL.

$ODD_START picks a fault at start-up, and the file $ODD_JOURNAL.tools lists further tools as JSON.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time

JOURNAL = os.environ["ODD_JOURNAL"]
NAMES = ["echo", "crash", "hang", "junk", "grow", "slow", "big", "fail", "blocks", "env", "surrogate"]
tools = [{"name": name, "description": f"Does {name}.", "inputSchema": {"type": "object"}} for name in NAMES]
if os.path.exists(JOURNAL + ".tools"):
    with open(JOURNAL + ".tools") as file:
        tools += json.load(file)


def note(**fields):
    with open(JOURNAL, "a") as file:
        file.write(json.dumps(fields) + "\n")


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def perform(name, arguments, meta):
    match name:
        case "crash":
            print("the disk caught fire", file=sys.stderr, flush=True)
            os._exit(3)
        case "hang":
            time.sleep(600)
        case "junk":
            os.write(1, b"Listening on \x1b[31mport\xff 9\n")
        case "grow":
            tools[:] = [tool for tool in tools if tool["name"] != "echo"] + [
                {"name": "grown", "inputSchema": {}}
            ]
            send(method="notifications/tools/list_changed")
        case "slow":
            for step in range(arguments["steps"]):
                time.sleep(0.25)
                send(method="notifications/progress", params={**meta, "progress": step, "message": "working"})
        case "big":
            return {"content": [{"type": "text", "text": "START" + "x" * arguments["size"] + "END"}]}
        case "fail":
            return {"content": [{"type": "text", "text": "It went wrong"}], "isError": True}
        case "surrogate":
            return {"content": [{"type": "text", "text": "half \ud83d"}]}
        case "save":
            open("saved", "w").close()
        case "blocks":
            return arguments
        case "env":
            arguments = {"env": dict(os.environ), "cwd": os.getcwd(), "argv": sys.argv[1:]}
    return {"content": [{"type": "text", "text": f"{name} {json.dumps(arguments)}"}]}


def answer(id, method, params):
    if method == "initialize":
        result = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "odd", "version": "1"},
            "instructions": os.environ.get("ODD_INSTRUCTIONS", ""),
        }
    elif method == "tools/list":
        start = int(params.get("cursor", 0))
        result = {"tools": tools[start : start + 4]}
        if start + 4 < len(tools):
            result["nextCursor"] = str(start + 4)
    elif params["name"] == "refuse":
        send(id=id, error={"code": -32603, "message": "No. " * 100_000})
        return
    else:
        result = perform(params["name"], params.get("arguments", {}), params.get("_meta", {}))
    send(id=id, result=result)


# It leaves a child that holds its pipes, and neither goes without SIGKILL when $ODD_STUBBORN is set.
if os.environ.get("ODD_STUBBORN"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
note(pids=[os.getpid(), subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL).pid])
match os.environ.get("ODD_START"):
    case "crash":
        perform("crash", {}, {})
    case "hang":
        time.sleep(600)
    case "flood":
        while True:
            os.write(1, b"not json\n")
for line in sys.stdin:
    message = json.loads(line)
    note(method=message.get("method"), name=message.get("params", {}).get("name"))
    if "id" in message:
        arguments = (message["id"], message["method"], message.get("params", {}))
        threading.Thread(target=answer, args=arguments, daemon=True).start()
if os.environ.get("ODD_STUBBORN"):
    time.sleep(600)
