"""MCP over the tools."""
