"""The server of `mcp_tools.py`, on stdio. It has as many tools as its one argument says."""

import sys

from mcp.server import MCPServer


async def double(i: int) -> int:
    return 2 * i


server = MCPServer("sums", log_level="ERROR")
for number in range(int(sys.argv[1])):
    server.add_tool(double, name=f"double_{number}")
server.run()
