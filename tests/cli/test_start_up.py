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
    "_ssl",
    "argparse",
    "difflib",
    "hashlib",
    "importlib.metadata",
    "json",
    "pathlib",
    "tempfile",
}
SPY = """
import gc, sys
known = set(sys.modules)
from pith.cli import main
# Called when start-up is over. On a slow machine, undo would begin a snapshot before the answer.
gc.freeze = lambda: setattr(sys.modules["pith.bundled.undo"], "_HEAD_START_SECONDS", 60)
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


TLS = """
import asyncio, ssl
from pith.api import Extension
ext = Extension()

@ext.command
async def hello():
    heard = asyncio.get_running_loop().create_future()

    async def serve(reader, writer):
        heard.set_result(await reader.read(1))
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        try:
            await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=ssl.create_default_context())
        except OSError:
            return (await heard).hex()
"""


def test_an_extension_can_still_use_asyncios_tls(home):
    handshake_record = "16\n"
    assert home.run("-e", home.write("tls.py", TLS), "-p", "/hello").stdout == handshake_record
