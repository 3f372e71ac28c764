import json

from pith.testing import call

ALL = ["--tools", "read,write,edit,bash,grep,find,ls"]


def shape(schema):
    """A schema without its wording. Pi's whole numbers are plain numbers."""
    if schema["type"] == "object":
        return {name: shape(item) for name, item in schema["properties"].items()}, schema.get("required", [])
    return (
        [shape(schema["items"])] if schema["type"] == "array" else schema["type"].replace("integer", "number")
    )


def test_the_default_declarations_are_small(home):
    home.tool(call("bash", command="true"))
    request = home.model.requests[0]
    assert request.tools == ["read", "bash", "edit", "write"]
    assert len(json.dumps(request.body["tools"], separators=(",", ":"))) <= 1600


def test_parameters_and_details_are_pis(home):
    edits = [{"oldText": "\n13\n", "newText": "\nx\ny\n"}, {"oldText": "28", "newText": "z"}]
    calls = [
        call("edit", path="a.txt", edits=edits),
        call("grep", pattern="^x", context=1),
        call("find", pattern="*.txt"),
        call("ls"),
    ]
    seen = []
    for run in (home.run, home.pi):
        home.write("a.txt", "".join(f"{n}\n" for n in range(1, 31)))
        home.model.script(*calls, "done")
        run(*ALL, "--model", "scripted/model", "-p", "go")
        request = home.model.requests[-1]
        tools = {
            tool["function"]["name"]: shape(tool["function"]["parameters"]) for tool in request.body["tools"]
        }
        results = [entry["message"] for entry in home.entries() if "toolName" in entry.get("message", ())]
        seen.append((tools, results[0]["details"], request.texts("tool")[1:]))
    assert seen[0] == seen[1]
