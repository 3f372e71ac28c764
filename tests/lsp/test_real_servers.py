import pytest
from support.outside import npm_package

from pith.testing import call

# In each language: a library, and a user of it whose call stands after an emoji, with CRLF line ends.
PYTHON = {
    "lib.py": '\ufeffdef greet(name: str) -> str:\n    """Say hello."""\n    return name\n',
    "app é.py": 'from lib import greet\r\n\r\n# greet them\r\nprint("😀é", greet("a"))\r\nold: int = "x"\r\n',
}
SCRIPT = {
    "lib.ts": "\ufeffexport function greet(name: string): string {\n  return name;\n}\n",
    "app é.ts": 'import { greet } from "./lib";\r\n\r\n// greet them\r\nconsole.log("😀é", greet("a"));\r\n'
    'export const old: number = "x";\r\n',
    "tsconfig.json": "{}",
}
GO = {
    "lib.go": "package main; func greet(name string) string {\n\treturn name\n}\n",
    "app é.go": 'package main\r\n\r\n// greet them\r\nfunc main() { println("😀é", greet("a")) }\r\n',
    "go.mod": "module example.test/app\n\ngo 1.21\n",
}
C = {
    "lib.h": "static inline int greet(const char *name) {\n  return name[0];\n}\n",
    "app é.c": '#include "lib.h"\r\n\r\n// greet them\r\nint main() { return "😀é"[0] + greet("a"); }\r\n'
    "int old = missing;\r\n",
    "compile_flags.txt": "-xc\n",
}
SERVERS = {
    "pyright": PYTHON,
    "ty": PYTHON,
    "typescript": SCRIPT,
    "typescript-language-server": SCRIPT,
    "gopls": GO,
    "clangd": C,
}


def edit(path, old, new):
    return call("edit", path=path, edits=[{"oldText": old, "newText": new}])


@pytest.mark.parametrize("server", SERVERS)
def test_every_action(project, home, server):
    files = SERVERS[server]
    lib, app = list(files)[:2]
    project.use(server, files)
    broken, unrelated, listed, mended, references, definition, hover, outline, found, renamed = project.run(
        edit(app, 'greet("a")', 'greet("a", nope)'),
        edit(app, "greet them", "greet all"),
        call("lsp", action="diagnostics", path=app),
        edit(app, 'greet("a", nope)', 'greet("a")'),
        call("lsp", action="references", path=lib, symbol="greet"),
        call("lsp", action="definition", path=app, symbol="greet"),
        call("lsp", action="hover", path=app, symbol="greet", line=4),
        call("lsp", action="symbols", path=lib),
        call("lsp", action="symbols", path=app, symbol="greet"),
        call("lsp", action="rename", path=app, symbol="greet", newName="welcome"),
    )
    assert f"New errors, from {server}:\n{app}:4: error: " in broken and "nope" in broken
    assert ":5:" not in broken
    assert unrelated == mended == f"Edited {app}: 1 replacement."
    assert f"{app}:4: error" in listed
    assert f"{app}:4: " in references and f"{lib}:1: " in references and ":3:" not in references
    assert definition == f"{lib}:1: {files[lib].lstrip(chr(0xFEFF)).splitlines()[0]}"
    assert "greet" in hover and "name" in hover
    assert outline == "1: function greet"
    assert f"{lib}:1: function " in found
    assert renamed == f"Renamed greet to welcome in {app}, {lib}.\nThe word greet is still at {app}:3."
    for path in (lib, app):
        expected = files[path].replace("greet", "welcome").replace("welcome them", "greet all")
        assert (home.project / path).read_bytes() == expected.encode()


@pytest.mark.parametrize("server", SERVERS)
def test_changes_made_by_commands_are_seen(project, server):
    lib, app = list(SERVERS[server])[:2]
    project.use(server, SERVERS[server])
    before, _, after = project.run(
        call("lsp", action="diagnostics", path=app),
        call("bash", command=f"sed s/greet/other/ {lib} > new && mv new {lib}"),
        call("lsp", action="diagnostics", path=app),
    )
    assert "greet" not in before and "greet" in after


def test_names_resolve_or_say_why_not(project):
    code = "class A:\n    def run(self): ...\nclass B:\n    def run(self): ...\nB().run()\n"
    project.use("pyright", {"a.py": code, "notes.xyz": ""})
    ask = lambda **given: call("lsp", **{"action": "references", "path": "a.py"} | given)  # noqa: E731
    results = project.run(
        ask(symbol="run"),
        ask(symbol="B.run"),
        ask(symbol="run", line=2),
        ask(symbol="run", line=3),
        ask(symbol="C.run"),
        ask(symbol="walk"),
        ask(),
        ask(symbol="x", path="notes.xyz"),
        ask(symbol="x", path="absent.py"),
        ask(symbol="A", action="rename"),
        ask(symbol="A", action="symbols", path="."),
    )
    expected = [
        "run names different things, on lines 2, 4",
        "a.py:4: def run(self): ...\na.py:5: B().run()",
        "a.py:2: def run(self): ...",
        "run is not on line 3. It is on lines 2, 4, 5.",
        "C.run is not declared or used",
        "walk does not occur in a.py",
        "references needs a symbol",
        "No language server is running for notes.xyz",
        "absent.py: No such file",
        "rename needs a newName",
        "path must be a file",
    ]
    for result, words in zip(results, expected, strict=True):
        assert words in result


def test_a_rename_that_is_denied_part_way_says_so_and_can_be_undone(project, home):
    project.use("pyright", PYTHON, permissions={"deny": ["write(lib.py)"]})
    (result,) = project.run(call("lsp", action="rename", path="lib.py", symbol="greet", newName="hi"))
    assert "HALF DONE. Now hi: app é.py. Still greet: lib.py.\nlib.py: Denied" in result
    assert "import hi" in (home.project / "app é.py").read_text()
    home.run("-c", "-p", "/undo")
    assert (home.project / "app é.py").read_bytes() == PYTHON["app é.py"].encode()


def test_in_the_sandbox(project):
    project.use("pyright", PYTHON)
    (result,) = project.run(call("write", path="new.py", content="nope\n"), arguments=["--sandbox"])
    assert "new.py:1: error" in result


def test_a_rename_that_breaks_the_file_says_so(project):
    project.use("pyright", {"a.py": "def one(): ...\ndef two(x): ...\none()\n"})
    (result,) = project.run(call("lsp", action="rename", path="a.py", symbol="one", newName="two"))
    assert result.startswith("Renamed one to two in a.py.\nNew errors") and "a.py:3: error" in result


def test_an_old_error_that_quotes_the_renamed_name_is_not_new(project):
    project.use("pyright", {"a.py": "def one(x: int): ...\none('')\n"})
    (result,) = project.run(call("lsp", action="rename", path="a.py", symbol="one", newName="two"))
    assert result == "Renamed one to two in a.py."


@pytest.mark.parametrize("server", ["typescript", "typescript-language-server"])
def test_an_imported_name_that_is_also_a_shorthand_property(project, home, server):
    project.use(server, SCRIPT | {"app é.ts": 'import { greet } from "./lib";\nconst all = { greet };\n'})
    definition, renamed = project.run(
        call("lsp", action="definition", path="app é.ts", symbol="greet"),
        call("lsp", action="rename", path="app é.ts", symbol="greet", newName="hi"),
    )
    assert "lib.ts:1: export function greet" in definition
    assert renamed.startswith("Renamed greet to hi in app é.ts, lib.ts.") and "error" not in renamed


def test_a_tsc_that_is_no_server_is_passed_over(project, home):
    project.use("typescript", {"a.ts": "nope;"})
    home.env["PATH"] = f"{npm_package('lsp-ts5', '.bin')}:{home.env['PATH']}"
    assert "a.ts:1: error" in project.run(call("lsp", action="diagnostics", path="a.ts"))[0]


def test_a_file_under_a_read_rule_is_not_quoted(project):
    files = {"a.py": "from private.k import KEY\n", "private/k.py": 'KEY = "hush"\nKEY_hush = KEY\n'}
    project.use("pyright", files, permissions={"deny": ["read(private)"]})
    actions = ["definition", "references", "hover", "symbols"]
    results = project.run(*(call("lsp", action=action, path="a.py", symbol="KEY") for action in actions))
    assert "private/k.py:1" in results[0] and "permissions" in results[2]
    assert "hush" not in "".join(results)
