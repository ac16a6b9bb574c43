"""An MCP server's tools. The `mcp` package is imported only when a server is opened."""

from agentnb.mcp.server import MCP

__all__ = ["MCP"]
