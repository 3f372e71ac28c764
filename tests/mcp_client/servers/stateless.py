"""A stdio server on the SDK. With --modern-only it rejects the `initialize` handshake and exits."""

import json
import os
import sys

if "--modern-only" in sys.argv and not os.path.exists("rejected"):
    request = json.loads(input())
    error = {"code": -32601, "message": "Method not found"}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)
    open("rejected", "w").close()
    sys.exit()

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("stateless", log_level="ERROR")


@server.tool()
def protocol(context: Context) -> str:
    return context.protocol_version


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "here", name="grown")
    await context.notify_tools_changed()
    return "grew"


server.run()
