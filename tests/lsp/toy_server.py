"""A language server that pushes unnumbered diagnostics, and fails in the ways that real ones rarely will."""

import json
import os
import signal
import subprocess
import sys
import time


def send(**message):
    body = json.dumps(message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.flush()


def progress(kind):
    send(method="$/progress", params={"token": 1, "value": {"kind": kind, "title": "Loading"}})


loaded = False


signal.signal(signal.SIGTERM, signal.SIG_IGN)
helper = subprocess.Popen(["sleep", "100"], stdin=-3, stdout=-3, stderr=-3)
with open(sys.argv[1], "a") as starts:
    print(os.getpid(), helper.pid, file=starts)

while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    params = message["params"]
    if message["method"] == "initialize":
        send(id=message["id"], result={"capabilities": {}})
    elif message["method"] in ("textDocument/didOpen", "textDocument/didChange"):
        text = params.get("contentChanges", [params["textDocument"]])[0]["text"]
        if "crash" in text:
            sys.exit("out of cheese")
        if "hang" in text:
            time.sleep(100)
        if "babble" in text:
            print("Hello\r\n\r\n", flush=True)
        found = [
            {"range": {"start": {"line": number, "character": 0}}, "message": "this is bad"}
            for number, line in enumerate(text.split("\n"))
            if "bad" in line
        ]
        report = {"uri": params["textDocument"]["uri"], "diagnostics": found}
        send(method="textDocument/publishDiagnostics", params=report)
    elif message["method"] == "textDocument/documentSymbol" and "lazy" in text:
        if loaded:
            symbol = {"name": "loaded", "kind": 12, "selectionRange": {"start": {"line": 0}}}
            send(id=message["id"], result=[symbol])
        else:  # the first question sets it loading, and is answered from what little it knows
            progress("begin")
            send(id=message["id"], result=[])
            progress("end")
            loaded = True
    elif "id" in message:
        send(id=message["id"], result=7)
