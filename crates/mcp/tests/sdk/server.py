"""A tool package built with the official SDK. With `http` it listens on a free loopback port, and prints its URL."""

import asyncio
import fcntl
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop", log_level="ERROR")
calls = 0


class Stock(BaseModel):
    part: str
    count: int
    call: int


@server.tool(name="stock.count")
def stock(part: str) -> Stock:
    """Count a part in the stockroom."""
    global calls
    calls += 1
    if part == "unknown":
        raise ToolError("no such part")
    if part == "crash":
        print("the stockroom is on fire", file=sys.stderr, flush=True)
        os._exit(1)
    return Stock(part=part, count=7, call=calls)


@server.tool()
async def hang() -> str:
    await asyncio.Event().wait()


@server.tool()
def surroundings(context: Context) -> str:
    request = context.request_context.request
    return request.headers.get("authorization", "") if request else " ".join(sorted(os.environ))


@server.tool()
def undeclared() -> str:
    return "no model should see this tool"


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run(sockets=[listener])
else:
    # The lock shows that a server was started, and its release that every one has ended.
    with open("alive.lock", "w") as alive:
        fcntl.flock(alive, fcntl.LOCK_SH)
        server.run()
