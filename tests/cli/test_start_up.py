import sys

# Everything else waits until it is used. Each name here is paid for at every start.
THIRD_PARTY = {"msgspec", "pycurl", "typing_extensions"}
BUNDLED = {
    "compaction",
    "context_files",
    "limits",
    "prompt",
    "retry",
    "secrets",
    "skills",
    "templates",
    "tools",
    "undo",
}
SLOW_STANDARD = {
    "difflib",
    "hashlib",
    "importlib.metadata",
    "json",
    "pathlib",
    "tempfile",
}
SPY = """
import sys
known = set(sys.modules)
from pith.cli import main
sys.argv[1:] = ["-p", "hi"]
try:
    main()
finally:
    print(*set(sys.modules) - known, file=sys.stderr)
"""


def test_a_bare_start_imports_nothing_optional(home):
    home.model.script("ok")
    modules = set(home.run("-c", SPY, command=sys.executable).stderr.split())
    packages = {name.partition(".")[0] for name in modules}
    assert packages - sys.stdlib_module_names <= THIRD_PARTY | {"pith"}
    assert {name.split(".")[2] for name in modules if name.startswith("pith.bundled.")} == BUNDLED
    assert modules & {*SLOW_STANDARD, "pith.term", "pith.modes.rpc", "pith.llm.codecs.anthropic"} == set()
